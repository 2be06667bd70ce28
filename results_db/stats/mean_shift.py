"""Mean-shift clustering in one dimension, with scikit-learn's defaults and its answers.

Sorting makes every neighbourhood a slice, so 100,000 values take a moment rather than hours.
"""

import numpy as np
from numpy.typing import NDArray

from results_db.stats.noise import Floats

_NEIGHBOURS = 0.3
_MOST_STEPS, _CONVERGED = 300, 1e-3


def mean_shift(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The clusters' centres, densest first, and each value's cluster."""
    ordered = np.sort(values)
    width = bandwidth(ordered)
    if width == 0:
        distinct, labels = np.unique(-values, return_inverse=True)
        return -distinct, labels
    modes, support = _climb(ordered, width)
    candidates = modes[np.lexsort((modes, support))[::-1]]
    centres = []
    while len(candidates):
        centres.append(candidates[0])
        candidates = candidates[np.abs(candidates - candidates[0]) > width]
    rising = np.argsort(centres)
    borders = np.convolve(np.sort(centres), [0.5, 0.5])[1:-1]
    return np.array(centres), rising[np.searchsorted(borders, values)]


def bandwidth(ordered: Floats) -> float:
    """The mean distance from a value to the farthest of its nearest 30%, itself included."""
    count = max(1, int(len(ordered) * _NEIGHBOURS))
    first = np.searchsorted((ordered[:-count] + ordered[count:]) / 2, ordered)
    return float(np.maximum(ordered - ordered[first], ordered[first + count - 1] - ordered).mean())


def _climb(ordered: Floats, width: float) -> tuple[Floats, NDArray[np.intp]]:
    """From every value, move to the mean of what lies within the width, until that stays put."""
    sums = np.concatenate([[0], np.cumsum(ordered - ordered[0])])
    places = np.unique(ordered)
    support, moving = np.zeros(len(places), np.intp), np.arange(len(places))
    for _ in range(_MOST_STEPS + 1):
        here = places[moving]
        low = np.searchsorted(ordered, here - width)
        high = np.searchsorted(ordered, here + width, side="right")
        places[moving] = ordered[0] + (sums[high] - sums[low]) / (high - low)
        support[moving] = high - low
        moving = moving[np.abs(places[moving] - here) > _CONVERGED * width]
    return places, support
