"""The steps of a bisection: one commit measured against another, or recalled from the store."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from collector.engine.pairing import Pairing
from collector.engine.runner import SuiteNotLoaded
from collector.workspace.checkout import BuildFailed
from collector.workspace.worktrees import without_worktree_paths
from kerneltrend.measuring.paired import LoadedSide, PairedSuite, results_of
from kerneltrend.measuring.recording import machine_of
from results_db.model.errors import UserError
from results_db.model.names import format_pairs, parse_pairs
from results_db.model.records import Case, Purpose, Quantity, Result, Status
from results_db.stats.differences import from_pairs
from results_db.store.queries import stored_trial
from results_db.verdicts.comparisons.paired import Precision, are_unlike, precision_of

_TRIAL_LIMIT_S = 1800.0


class Trial(NamedTuple):
    """One commit measured against another."""

    commit: str
    against: str
    status: Status | None  # None: a side could not be built, or lacks the case
    log_ratios: list[float]
    reason: str = ""
    precision: Precision = Precision()
    against_doubtful: bool = False

    @property
    def change(self) -> float:
        """A timeout is far slower than any time; it counts as four times."""
        if self.status is Status.TIMEOUT:
            return math.log(4)
        return max(-50, min(50, from_pairs(self.log_ratios).change)) if self.log_ratios else 0.0


@dataclass
class Trials:
    paired: PairedSuite
    case: Case
    metric: str | None
    stack: ExitStack  # keeps each reference's checkout until the bisection ends
    fresh: bool  # ignore the trials of earlier bisections
    done: list[Trial] = field(default_factory=list)
    _references: dict[str, LoadedSide] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name = self.metric or self.paired.request.instrument
        self.quantity = Quantity(self.case, name)  # its unit comes with a trial

    def run(self, commit: str, against: str, is_enough: Callable[[Trial], bool]) -> Trial:
        try:
            trial = self._measured(commit, against, lambda x: x.precision.exact or is_enough(x))
        except (BuildFailed, SuiteNotLoaded) as failure:
            trial = Trial(commit, against, None, [], without_worktree_paths(str(failure)))
        self.done.append(trial)
        return trial

    def reference(self, commit: str) -> LoadedSide:
        if commit not in self._references:
            self._references[commit] = self.stack.enter_context(self.paired.load(commit))
        return self._references[commit]

    def _measured(self, commit: str, against: str, is_enough: Callable[[Trial], bool]) -> Trial:
        paired, case, reference = self.paired, self.case, self.reference(against)
        key = f"{paired.request.signature()} {case.name} {self.metric} {against}"
        key += " today's" * paired.workspace.todays_suite
        run = replace(paired.run_of(reference, Purpose.BISECT), complete=True)
        machine = machine_of(reference.listing, paired.machine)
        earlier = (
            None
            if self.fresh
            else stored_trial(paired.project.store, commit, machine, run.environment, key)
        )
        if earlier:
            if earlier.quantity.metric == (self.metric or earlier.quantity.metric):
                self.quantity = earlier.quantity
            trial = self._as_trial(commit, against, earlier)
            if trial.status is not Status.OK or is_enough(trial):
                return trial

        with paired.load(commit) as candidate:
            for side in (reference, candidate):
                if case not in side.listing.cases:
                    return Trial(commit, against, None, [], f"{side.commit[:10]} has no such case")
            pairing = Pairing(case)
            paired.measure_pairs(
                (reference, candidate),
                [pairing],
                lambda p: is_enough(self._so_far(commit, against, p)),
                _TRIAL_LIMIT_S,
            )
            own = replace(paired.run_of(candidate, Purpose.BISECT), selection=key, complete=True)
        before, after = (results_of([case_rounds]) for case_rounds in pairing.measured)
        paired.store(run, before)
        if pairing.measured[0].ended:
            paired.store(replace(own, selection=None), after)
            return Trial(
                commit,
                against,
                None,
                [],
                f"{against[:10]} is {before[0].status}: {before[0].reason}",
            )
        if are_unlike(before[0], after[0]):
            paired.store(replace(own, selection=None), after)
            reason = f"they were counted differently: {before[0].timer} → {after[0].timer}"
            return Trial(commit, against, None, [], reason)
        # The paired ratios go with the result, so that an interrupted bisection can use them.
        trial = self._so_far(commit, against, pairing)
        ratios = {"log_ratios": " ".join(f"{ratio:.5f}" for ratio in trial.log_ratios)}
        if trial.precision.tolerance is not None:
            ratios["exact" if trial.precision.exact else "about"] = repr(trial.precision.tolerance)
        ratios |= {"against": against, "ratios_of": self.quantity.metric}  # for `changes`
        if before[0].doubt:
            ratios["against_doubtful"] = "true"
        after[0] = after[0]._replace(
            telemetry=format_pairs(parse_pairs(after[0].telemetry or "") | ratios)
        )
        paired.store(own, after)
        return self._as_trial(commit, against, after[0])

    def _so_far(self, commit: str, against: str, pairing: Pairing) -> Trial:
        for quantity, ratios in pairing.log_ratios.items():
            if self.metric in (None, quantity.metric):
                self.quantity = quantity
                base, head = (
                    next(result for result in side.results() if result.quantity == quantity)
                    for side in pairing.measured
                )
                return Trial(commit, against, Status.OK, ratios, "", precision_of(base, head))
        if pairing.ended:
            return Trial(commit, against, None, [])
        raise UserError(f"{pairing.case.name} has no metric {self.metric!r}")

    @staticmethod
    def _as_trial(commit: str, against: str, result: Result) -> Trial:
        facts = parse_pairs(result.telemetry or "")
        ratios = list(map(float, facts.get("log_ratios", "").split()))
        tolerance = facts.get("exact") or facts.get("about")
        precision = Precision(float(tolerance), "exact" in facts) if tolerance else Precision()
        reason, is_doubtful = result.reason or "", "against_doubtful" in facts
        return Trial(commit, against, result.status, ratios, reason, precision, is_doubtful)
