"""The last step of a bisection: why its culprit changed the case."""

from kerneltrend.commands.bisect.trials import Trial, Trials
from kerneltrend.measuring.explaining import explain_difference
from results_db.model.explanations import Explanation
from results_db.model.metrics import Direction
from results_db.stats.differences import from_pairs
from results_db.verdicts.comparisons.rows import direction_of
from results_db.verdicts.explaining.difference import Difference


def explain_culprit(trials: Trials, proof: Trial) -> Explanation | None:
    """`proof` measured the culprit against its parent. None if no profiler sees the metric.

    Raises ProfileFailed, BuildFailed or SuiteNotLoaded.
    """
    paired, quantity, parent = trials.paired, trials.quantity, trials.reference(proof.against)
    if not parent.runner.profilers(trials.case, quantity.metric, 1):
        return None
    # A trial that was recalled from the store has only its ratios.
    results = parent.runner.measure(trials.case, paired.suite.settings.budget, None).results
    base = next((each.value for each in results if each.quantity == quantity), None)
    if not base:
        return None
    verdict = direction_of(proof.change, quantity.direction is Direction.HIGHER)
    error = from_pairs(proof.log_ratios).error if proof.log_ratios[1:] else 0
    difference = Difference(quantity, verdict, base, proof.change, error)
    with trials.load(proof.commit) as culprit:
        return explain_difference(paired, (parent, culprit), difference).explanation
