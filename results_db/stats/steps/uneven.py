"""Giving the detector even noise, where some points are known to be less exact than others."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from results_db.stats.noise import Floats

_PRICE = 9.0  # of a cut, in variances
_STEP_SIGMAS = 4.0
_LONGEST = 40  # points of a level; more would tell it little better, and cost time


class Errors(NamedTuple):
    """Standard deviations, as logs."""

    least: float
    of_points: Floats

    def evened(self, values: Floats) -> Floats:
        """Each point drawn towards its level, until its error is the least."""
        x = np.log(values / values[0])
        levels = _levels(x, self.of_points**-2)
        return np.asarray(values[0] * np.exp(levels + (x - levels) * self.least / self.of_points))

    def floor(self, before: slice, after: slice, _noise: float) -> float:
        """The least step that counts, since evened points seem to tell more than they do."""
        variance = sum(1 / (self.of_points[side] ** -2).sum() for side in (before, after))
        return _STEP_SIGMAS * math.sqrt(variance)


def _levels(x: Floats, weights: Floats) -> Floats:
    """Each point's, by weighted least squares with a price for each cut. A spike gets its own."""
    reach = min(_LONGEST, len(x))
    # Row i has the totals of the stretches that end with point i, the longest first.
    sums, totals = (
        each[reach + 1 :, None] - sliding_window_view(each[1:-1], reach)
        for each in np.pad(np.cumsum([weights * x, weights], axis=1), ((0, 0), (reach + 1, 0)))
    )
    costs = _PRICE - sums**2 / totals
    best, chosen = np.concatenate([np.full(reach - 1, math.inf), np.zeros(len(x) + 1)]), []
    for last, row in enumerate(costs):
        row += best[last : last + reach]
        chosen.append(at := int(row.argmin()))
        best[last + reach] = row[at]
    levels, end = np.empty(len(x)), len(x)
    while end:
        at = chosen[end - 1]
        start = end - reach + at
        levels[start:end], end = sums[end - 1, at] / totals[end - 1, at], start
    return levels
