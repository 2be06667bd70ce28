"""Which of many times for the same work are too long. `threshold` is a fraction."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.mean_shift import mean_shift
from results_db.stats.noise import Floats
from results_db.stats.summary import MAD_TO_SIGMA

# The chance that a healthy group has anybody flagged, under a normal and under a logistic law.
_FALSE_ALARMS, _TAIL_ALARMS = 0.002, 0.008
_CLIP = 2.5  # standard deviations: takes in 99% of the healthy, and few of those 4 away
_OBVIOUS = math.log(1.25)  # a gap that counts even among too few values to know their scatter


class Stragglers(NamedTuple):
    reference: float  # a healthy time
    limit: float
    slow: NDArray[np.bool_]


def by_mean(times: Floats, threshold: float) -> Stragglers:
    mean = float(times.mean())
    return Stragglers(mean, (1 + threshold) * mean, times > (1 + threshold) * mean)


def by_cluster(times: Floats) -> Stragglers:
    """Whole clusters whose centre lies three of its deviations above the largest cluster's."""
    centres, labels = mean_shift(times)
    largest = np.bincount(labels).argmax()
    limit = centres[largest] + 3 * times[labels == largest].std()
    return Stragglers(float(centres[largest]), float(limit), centres[labels] > limit)


def by_healthy_group(times: Floats, threshold: float) -> Stragglers:
    """Those beyond what the healthy group's own scatter would give, in a group of this size.

    The group starts as the faster half and grows upwards, so slow values never widen it.
    """
    from scipy.special import stdtrit  # slow to import, and most sites have no cluster run

    logs = np.sort(np.log(times))
    least = math.log1p(threshold)
    size = _first_healthy(logs)
    while True:
        centre, deviation = _centre_and_deviation(logs[:size])
        grown = int(np.searchsorted(logs, centre + max(least, _CLIP * deviation), side="right"))
        if grown <= size:
            break
        size = grown
    chance = _FALSE_ALARMS / len(logs)
    # Student's allowance for a deviation that is itself uncertain would be boundless for a few.
    allowance = min(_OBVIOUS, -stdtrit(size - 1, chance) * deviation) if size > 1 else _OBVIOUS
    # Times have a longer upper tail than a normal law, so the logistic law gets a say too.
    reach = max(
        -NormalDist().inv_cdf(chance), math.sqrt(3) / math.pi * math.log(len(logs) / _TAIL_ALARMS)
    )
    limit = math.exp(centre + max(least, allowance, reach * deviation))
    return Stragglers(math.exp(centre), limit, times > limit)


def _first_healthy(logs: Floats) -> int:
    """Half, or as few as a quarter if an obvious gap parts those from the rest."""
    quarter, half = math.ceil(len(logs) / 4), math.ceil(len(logs) / 2)
    gaps = np.flatnonzero(np.diff(logs[quarter - 1 : half]) > _OBVIOUS)
    return quarter + int(gaps[0]) if len(gaps) else half


def _centre_and_deviation(logs: Floats) -> tuple[float, float]:
    """Without the few that are far faster, such as newer nodes, which would pass for scatter."""
    centre = float(np.median(logs))
    rough = MAD_TO_SIGMA * np.median(np.abs(logs - centre))
    kept = logs[logs >= centre - max(5 * rough, _OBVIOUS / 2)]
    if len(kept) == 1:
        return centre, 0.0
    centre = float(np.median(kept))
    upper = math.sqrt(2 * np.sum(np.maximum(kept - centre, 0) ** 2) / (len(kept) - 1))
    return centre, max(float(kept.std(ddof=1)), upper)


def iteration_limits(times: Floats, threshold: float) -> tuple[Floats, Floats]:
    """For each row of iterations, its median, and the time that its scatter does not explain."""
    median = np.nanmedian if np.isnan(times).any() else np.median
    logs = np.log(np.maximum(times, np.finfo(float).tiny))
    centres = median(logs, axis=1)
    logs -= centres[:, None]
    deviations = MAD_TO_SIGMA * median(np.abs(logs, out=logs), axis=1)
    reach = -NormalDist().inv_cdf(_FALSE_ALARMS / times.size)
    margins = reach * np.maximum(deviations, np.median(deviations))
    return np.exp(centres), np.exp(centres + np.clip(margins, math.log1p(threshold), 50))
