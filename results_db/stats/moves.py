"""How far each point of a series lies from the one measured before it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.summary import MAD_TO_SIGMA

SIGMAS = 5.0  # a page holds thousands of rows, and none should be there by chance
SPREADS = 3.0  # a median of rounds is surer than the one round that a spread describes
SMALLEST_MOVE = 0.03  # memory layout alone moves unchanged code by a few percent
_FEWEST_STEPS = 5  # below this, a history says nothing about its noise
_UNKNOWN_LIMIT = 0.2  # for a short history without spreads


class Moves(NamedTuple):
    ratio: NDArray[np.float64]  # NaN where there is no baseline, or no percentage (0 to 5)
    threshold: NDArray[np.float64]  # the ratio, above 1, that noise is not expected to reach
    moved: NDArray[np.bool_]


def baselines(
    position: NDArray[np.integer], parent: list[int], trunk_length: int
) -> NDArray[np.int64]:
    """For each point, the index of the one before it along first parents, or -1."""
    before = np.arange(len(position)) - 1
    if not len(position) or position[-1] < trunk_length:
        return before
    first_at_commit = np.diff(position, prepend=-1) != 0
    measured = set(position[position >= trunk_length].tolist())
    for index in np.flatnonzero((position >= trunk_length) & first_at_commit):
        ancestor = parent[position[index]]
        while ancestor >= trunk_length and ancestor not in measured:
            ancestor = parent[ancestor]
        before[index] = np.searchsorted(position, ancestor, side="right") - 1
    return before


def moves(
    value: NDArray[np.float64], spread: NDArray[np.floating], before: NDArray[np.int64]
) -> Moves:
    """Compare each value with the one that `before` points at.

    A move must stand out both from the series' typical step and from the spreads of its two ends.
    """
    base = np.where(before >= 0, value[before], np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(value == base, 1.0, value / base)
        ratio[~(ratio > 0) | np.isinf(ratio)] = np.nan
    step = np.abs(np.log(ratio))
    known = step[np.isfinite(step)]
    limit = SPREADS * np.hypot(spread, spread[before]).astype(np.float64)
    if len(known) >= _FEWEST_STEPS:
        limit = np.fmax(
            limit, SIGMAS * MAD_TO_SIGMA * np.partition(known, len(known) // 2)[len(known) // 2]
        )
    limit = np.minimum(np.nan_to_num(limit, nan=_UNKNOWN_LIMIT), 50)
    threshold = np.maximum(np.exp(limit), 1 + SMALLEST_MOVE)
    no_percentage = np.isnan(ratio) & np.isfinite(value) & np.isfinite(base)
    return Moves(ratio, threshold, (step > np.log(threshold)) | no_percentage)
