"""Taking samples until their median is stable or the time is up."""

import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from results_db.stats.summary import relative_scatter

_FEWEST, _MOST = 7, 100
_SHORTEST_S = 0.02  # a burst of samples shorter than a time slice can be uniformly unlucky
_MEDIAN_ERROR = 0.003  # well under the noise between processes, which more samples cannot lower
_SAG = 0.75  # of the highest clock seen; a power-limited GPU under steady load stays above it
_MOST_RETAKES = 10
_RECOVERY_S = 0.05
_FEWEST_PAIRS, _MOST_PAIRS = 12, 200
_PAIRS_ERROR = 0.005


class Samples(NamedTuple):
    values: list[float]
    clocks_mhz: list[float]  # of the same samples; empty if the device does not tell
    retaken: int  # dropped because the clock had sagged
    throttled: bool  # the clock never recovered, so sagged samples are among these


def collect_samples(
    sample: Callable[[], float],
    clock_mhz: Callable[[], float | None],
    budget_s: float,
    now: Callable[[], float] = time.perf_counter,
    pause: Callable[[float], None] = time.sleep,
    earlier_s: float = 0,  # that the first sample took, if it is taken already
) -> Samples:
    """Sample a warmed-up call.

    A sample counts only if the clock was near the highest seen for this case. So a sag is
    retaken, a bounded number of times, while a kernel too small to raise the clock is not.
    """
    start = now()
    taken: list[tuple[float, float]] = []
    sags = 0
    while True:
        taken.append((sample(), clock_mhz() or 0.0))
        floor = _SAG * max(clock for _, clock in taken)
        good = [pair for pair in taken if pair[1] >= floor]
        spent = now() - start + earlier_s
        if taken[-1][1] < floor and sags < _MOST_RETAKES:
            sags += 1
            pause(_RECOVERY_S)
            start += _RECOVERY_S
        throttled = sags == _MOST_RETAKES and len(good) < min(_FEWEST, len(taken))
        kept = taken if throttled else good
        seconds = [value for value, _ in kept]
        # A call that outlasts the budget gets fewer samples; the rounds still give it several.
        out_of_time = spent >= (budget_s if len(kept) >= 3 else 4 * budget_s)
        stable = len(kept) >= _FEWEST and spent >= _SHORTEST_S and _is_stable(seconds)
        if out_of_time or stable or len(taken) >= _MOST:
            clocks = [clock for _, clock in kept if clock]
            return Samples(seconds, clocks, len(taken) - len(kept), throttled)


def _is_stable(seconds: list[float]) -> bool:
    """1.253 σ/√n is the standard error of a median."""
    return 1.253 * (relative_scatter(seconds) or 0) / math.sqrt(len(seconds)) <= _MEDIAN_ERROR


def are_enough_pairs(log_ratios: list[float]) -> bool:
    """Of two calls that are sampled in turn."""
    count = len(log_ratios)
    if count < _FEWEST_PAIRS or count % 4:
        return False
    low, _, high = statistics.quantiles(log_ratios)
    return count >= _MOST_PAIRS or 0.93 * (high - low) / math.sqrt(count) < _PAIRS_ERROR
