"""What one sensitivity leaves unexplained in the rounds that a slow machine ran.

A machine is slow in several ways, by what its other tenants do. Each slows the references by its
own amount, but not in proportion to the kernel. A round's *distance* is how far the references
were from their fastest, as a log, and the error of its correction grows with that.
"""

import math

import numpy as np
from numpy.typing import NDArray

from results_db.stats.noise import Floats, Indices

NEAR = 0.1  # at this distance, the correction's error is about a round's own noise
_FEWEST_NEAREST, _NEAREST_SHARE = 3, 0.1  # of the points
_SAME_LEVEL = 0.06
_STATE_WIDTH = 0.02  # rounds whose distances differ by about this are in one state
_STATES = np.arange(NEAR, 1.5, _STATE_WIDTH)
_LARGEST_MISFIT = 0.6  # more is the code's doing
_USUAL_MISFIT, _USUAL_ROUNDS = 0.2, 3  # as a small matrix product has; it counts as so many rounds


def nearest_points(distance: Floats) -> tuple[NDArray[np.bool_], float]:
    """Which points were measured best, and their distance. There are always some."""
    rank = max(_FEWEST_NEAREST - 1, int(_NEAREST_SHARE * len(distance)))
    least = float(np.sort(distance)[min(rank, len(distance) - 1)])
    return distance <= least + NEAR, least


def levels_between(x: Floats, distance: Floats) -> Floats:
    """Each point's level by the best points either side; NaN where a step may lie between those."""
    at, each = np.flatnonzero(nearest_points(distance)[0]), np.arange(len(x))
    padded = np.concatenate([[np.nan], x[at], [np.nan]])
    left, right = padded[at.searchsorted(each)], padded[at.searchsorted(each, "right") + 1]
    return np.where(np.abs(left - right) < _SAME_LEVEL, (left + right) / 2, np.nan)


def state_effects(excess: Floats, distance: Floats, point: Indices) -> tuple[Floats, float]:
    """Each round's expected excess over its level, and the misfit: the error left per distance.

    It is that of other points' rounds at a like distance, so no point can explain itself away.
    `point` counts from 0, and `excess` is NaN where the level is unknown.
    """
    slow = np.flatnonzero(distance > NEAR)
    shares = (excess[slow] / distance[slow]).clip(-_LARGEST_MISFIT, _LARGEST_MISFIT)
    known = np.isfinite(shares)
    effects = np.zeros(len(excess))
    if not known.any():
        return effects, _USUAL_MISFIT
    # The product of two rows is 1 for equal distances, and falls as they part.
    states = np.exp(-(((distance[slow, None] - _STATES) / _STATE_WIDTH) ** 2) / 2) / math.pi**0.25
    _, starts, own = np.unique(point[slow], return_index=True, return_inverse=True)

    def of_others(values: Floats) -> Floats:
        by_point = np.add.reduceat(states * values[:, None], starts)
        return np.asarray((states * (by_point.sum(axis=0) - by_point)[own]).sum(axis=1))

    expected = of_others(np.nan_to_num(shares)) / (of_others(known.astype(float)) + 1)
    effects[slow], left = expected * distance[slow], (shares - expected)[known]
    squares = left @ left + _USUAL_ROUNDS * _USUAL_MISFIT**2
    return effects, math.sqrt(squares / (len(left) + _USUAL_ROUNDS))
