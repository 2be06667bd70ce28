"""Cutting a series into level stretches, by least squares with a price for each cut.

PELT's objective is minimised exactly, but only over the cuts that a scan at every scale proposes.
That keeps the work in a few array operations for each series.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from results_db.stats.noise import Floats

SHORTEST = 2
_MOST_CANDIDATES = 120


def best_cuts(z: Floats, penalty: float) -> list[int]:
    """The indices at which a new level starts. `z` is in units of its noise."""
    sums = np.concatenate([[0], np.cumsum(z)])
    candidates = _candidates(sums, 0.6 * penalty)
    if not len(candidates):
        return []
    edges = np.concatenate([[0], candidates, [len(z)]])
    lengths = edges[:, None] - edges
    costs = np.where(
        lengths >= SHORTEST,
        penalty - (sums[edges, None] - sums[edges]) ** 2 / np.maximum(lengths, 1),
        np.inf,
    )
    best, previous = np.zeros(len(edges)), [0] * len(edges)
    for end in range(1, len(edges)):
        totals = best[:end] + costs[end, :end]
        previous[end] = start = int(totals.argmin())
        best[end] = totals[start]
    cuts, at = [], previous[-1]
    while at:
        cuts.append(int(edges[at]))
        at = previous[at]
    return refined(sums, cuts[::-1])


def refined(sums: Floats, cuts: list[int]) -> list[int]:
    """Move each cut to its best place between its neighbours."""
    edges = [0, *cuts, len(sums) - 1]
    for i in range(1, len(edges) - 1):
        start, end = edges[i - 1], edges[i + 1]
        places = np.arange(start + SHORTEST, end - SHORTEST + 1)
        left, right = sums[places] - sums[start], sums[end] - sums[places]
        edges[i] = int(places[(left**2 / (places - start) + right**2 / (end - places)).argmax()])
    return edges[1:-1]


def _candidates(sums: Floats, least_gain: float) -> NDArray[np.intp]:
    """Where the means to the left and right differ most, for windows of each size."""
    count = len(sums) - 1
    starts, ends, left_weight, right_weight, scale = _windows(count)
    middle = sums[1:-1]
    gains = (
        (sums[ends] - middle) * right_weight - (middle - sums[starts]) * left_weight
    ) ** 2 * scale
    if gains.max() < least_gain:
        return np.empty(0, np.intp)
    peaks = []
    for row, reach in zip(gains, _reaches(count), strict=True):
        padded = np.zeros(-(-len(row) // reach) * reach)
        padded[: len(row)] = row
        tops = padded.reshape(-1, reach).argmax(axis=1) + np.arange(0, len(padded), reach)
        peaks.append(tops[padded[tops] >= least_gain])
    places = np.unique(np.concatenate(peaks))
    strongest = np.argsort(-gains[:, places].max(axis=0))[:_MOST_CANDIDATES]
    return np.asarray(np.sort(places[strongest]) + 1, np.intp)


def _reaches(count: int) -> list[int]:
    return [3**power for power in range(1, 20) if 3 ** (power - 1) < count]


@lru_cache(maxsize=16)
def _windows(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats, Floats, Floats]:
    places, reaches = np.arange(1, count), np.array(_reaches(count))[:, None]
    starts, ends = np.maximum(places - reaches, 0), np.minimum(places + reaches, count)
    left, right = places - starts, ends - places
    allowed = np.minimum(places, count - places) >= SHORTEST
    return starts, ends, 1 / left, 1 / right, allowed * left * right / (left + right)
