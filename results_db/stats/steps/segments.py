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
    sums = np.concatenate([[0.0], z.cumsum()])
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
    reaches, left_weight, right_weight = _windows(count)
    # Each row is the sums, moved along by a reach and held at the ends: far faster than indexing.
    padded = np.concatenate([np.zeros(count), sums, np.full(count, sums[-1])])
    moved = np.ndarray((2 * count + 2, count - 1), float, padded, strides=padded.strides * 2)
    gains, left = moved[count + 1 + reaches], moved[count + 1 - reaches]
    gains -= sums[1:-1]
    gains *= right_weight
    left -= sums[1:-1]
    left *= left_weight
    gains += left
    gains *= gains
    peaks = []
    for at in np.flatnonzero(gains.max(axis=1) >= least_gain).tolist():
        reach = int(reaches[at])
        row = np.zeros(-(-(count - 1) // reach) * reach)
        row[: count - 1] = gains[at]
        tops = row.reshape(-1, reach).argmax(axis=1) + np.arange(0, len(row), reach)
        peaks.append(tops[row[tops] >= least_gain])
    if not peaks:
        return np.empty(0, np.intp)
    places = np.unique(np.concatenate(peaks))
    strongest = np.argsort(-gains[:, places].max(axis=0))[:_MOST_CANDIDATES]
    return np.asarray(np.sort(places[strongest]) + 1, np.intp)


@lru_cache(maxsize=16)
def _windows(count: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Their reaches, and the weights that turn the sums either side into the root of a gain."""
    reaches = np.array([3**power for power in range(1, 20) if 3 ** (power - 1) < count])
    places = np.arange(1, count)
    left, right = np.minimum(places, reaches[:, None]), np.minimum(count - places, reaches[:, None])
    allowed = np.minimum(places, count - places) >= SHORTEST
    scale = np.sqrt(allowed * left * right / (left + right))
    return np.minimum(reaches, count), scale / left, scale / right
