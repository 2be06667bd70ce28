"""Halving a line of commits, each measured against the first, until a change lies between two."""

import math
import statistics
from functools import partial

from kerneltrend.commands.bisect.trials import Trial, Trials
from results_db.model.records import Status
from results_db.stats import bisection


def narrow(
    trials: Trials,
    line: list[str],
    ends: Trial,
    fewest_rounds: int = 1,
    timeout_is_slow: bool = True,
    within: tuple[int, int] | None = None,
) -> tuple[int, int]:
    """The places of the last good and the first bad commit. None between them could be measured."""
    (low, high), skipped = within or (0, len(line) - 1), set[int]()
    slow = (Status.TIMEOUT,) * timeout_is_slow
    is_timed, gap = ends.status in (Status.OK, *slow), bisection.Gap(0, ends.change)

    def is_enough(gap: bisection.Gap, trial: Trial) -> bool:
        is_clear = not is_timed or gap.is_clear(trial.log_ratios)
        return is_clear and len(trial.log_ratios) >= fewest_rounds

    while (at := bisection.next_to_try(low, high, skipped)) is not None:
        trials.paired.observer.progress(1 - math.log2(high - low + 1) / math.log2(len(line) + 1))
        trial = trials.run(line[at], line[0], partial(is_enough, gap))
        if trial.status is Status.OK and is_timed:
            is_bad, gap = gap.parted_at(statistics.median(trial.log_ratios))
        elif trial.status is Status.OK:
            is_bad = False
        elif trial.fails_like(ends) or (is_timed and trial.status in slow):
            is_bad = True
        else:
            skipped.add(at)
            continue
        low, high = (low, at) if is_bad else (at, high)
    return low, high
