"""Which of many times for the same work are too long. `threshold` is a fraction."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.mean_shift import mean_shift
from results_db.stats.noise import Floats
from results_db.stats.summary import MAD_TO_SIGMA

# The chance that a healthy group has anybody flagged, under a normal and under a logistic law.
_FALSE_ALARMS, _TAIL_ALARMS = 0.002, 0.008
# The same under the skewed law that was found: allowing for an uncertain deviation, and not.
_SKEWED_ALARMS, _BARE_SKEWED_ALARMS = 0.007, 0.01
_USUAL_SKEW, _USUAL_SKEW_WEIGHT = 0.5, 40  # assumed of times, and worth as much as so many values
_MOST_SKEW = 2.0  # an exponential law's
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


def by_healthy_group(times: Floats, threshold: float, skew: float) -> Stragglers:
    """Those beyond what the healthy group's own scatter would give, in a group of this size.

    The group starts as the faster half and grows upwards, so slow values never widen it.
    `skew` is that of the logarithms of healthy times.
    """
    from scipy.special import stdtrit  # slow to import, and most sites have no cluster run

    def skewed(deviations: float) -> float:
        """The Cornish-Fisher step from a normal law's quantile to a skewed one's."""
        return deviations + skew * (deviations**2 - 1) / 6

    logs = np.sort(np.log(times))
    least, count = math.log1p(threshold), len(logs)
    size = _first_healthy(logs)
    while True:
        centre, kept = _without_far_faster(logs[:size])
        edge = centre + max(least, skewed(_CLIP) * _wary_deviation(kept, centre))
        grown = int(np.searchsorted(logs, edge, side="right"))
        if grown <= size:
            break
        size = grown
    deviation, allowance = _gini_deviation(kept), _OBVIOUS
    if size > 1:  # Student's allowance for an uncertain deviation would be boundless for a few
        normal, long_tailed = -stdtrit(size - 1, np.array([_FALSE_ALARMS, _SKEWED_ALARMS]) / count)
        allowance = min(_OBVIOUS, max(normal, skewed(long_tailed)) * deviation)
    # Even where no skew shows, times have a longer tail than a normal law: the logistic's, say.
    reach = max(
        -NormalDist().inv_cdf(_FALSE_ALARMS / count),
        math.sqrt(3) / math.pi * math.log(count / _TAIL_ALARMS),
        skewed(-NormalDist().inv_cdf(_BARE_SKEWED_ALARMS / count)),
    )
    limit = math.exp(centre + max(least, allowance, reach * deviation))
    return Stragglers(math.exp(centre), limit, times > limit)


def skew_within(groups: Iterable[Floats]) -> float:
    """Of the logarithms of times, from the scatter inside groups, which a slow group leaves be.

    It is six times the L-skewness, which suits a gamma law and minds single values little.
    """
    logs = [np.log(group) for group in groups if len(group) > 2]
    rest = np.concatenate([own - np.median(own) for own in logs] or [np.empty(0)])
    if len(rest):
        rest = np.sort(rest[np.abs(rest) < 6 * MAD_TO_SIGMA * np.median(np.abs(rest))])
    count, seen = len(rest), 0.0
    if count > 2 and rest[0] < rest[-1]:
        below = np.arange(count)
        first = below / (count - 1)
        second = first * (below - 1) / (count - 2)
        seen = 6 * float(rest @ (6 * second - 6 * first + 1) / (rest @ (2 * first - 1)))
    blended = (count * seen + _USUAL_SKEW_WEIGHT * _USUAL_SKEW) / (count + _USUAL_SKEW_WEIGHT)
    return min(max(blended, 0.0), _MOST_SKEW)


def _first_healthy(logs: Floats) -> int:
    """Half, or as few as a quarter if an obvious gap parts those from the rest."""
    quarter, half = math.ceil(len(logs) / 4), math.ceil(len(logs) / 2)
    gaps = np.flatnonzero(np.diff(logs[quarter - 1 : half]) > _OBVIOUS)
    return quarter + int(gaps[0]) if len(gaps) else half


def _without_far_faster(logs: Floats) -> tuple[float, Floats]:
    """The centre and the rest. A few far faster, such as newer nodes, would pass for scatter."""
    centre = float(np.median(logs))
    rough = MAD_TO_SIGMA * np.median(np.abs(logs - centre))
    kept = logs[logs >= centre - max(5 * rough, _OBVIOUS / 2)]
    return float(np.median(kept)), kept


def _wary_deviation(logs: Floats, centre: float) -> float:
    """Rather too large than too small, for a group whose upper end is still missing."""
    if len(logs) == 1:
        return 0.0
    upper = math.sqrt(2 * np.sum(np.maximum(logs - centre, 0) ** 2) / (len(logs) - 1))
    return max(float(logs.std(ddof=1)), upper)


def _gini_deviation(ordered: Floats) -> float:
    """From the mean difference of two values. Under a long tail it is the steadier estimate."""
    count = len(ordered)
    weights = 2 * np.arange(count) - count + 1
    return math.sqrt(math.pi) * float(ordered @ weights) / max(1, count * (count - 1))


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
