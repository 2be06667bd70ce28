"""The levels of instruction counts, which the same code repeats but for a few instructions."""

import math
from typing import NamedTuple

import numpy as np

from results_db.model.metrics import (
    CALLGRIND,
    COUNT_TOLERANCE,
    INSTRUCTIONS,
    count_tolerance,
    is_own_count,
)
from results_db.model.trends import Series, Trends
from results_db.stats.differences import log_ratio
from results_db.stats.noise import Indices
from results_db.stats.steps.detection import Shift
from results_db.verdicts.levels.special_series import CERTAIN

TOLERANCE = math.log1p(COUNT_TOLERANCE)
_FEWEST_MOVES, _FEWEST_JITTERS = 8, 3


class Counts(NamedTuple):
    series: Series
    timers: list[str]  # of each point
    exact: bool

    def threshold(self, points: Indices) -> float:
        """The least move that a new point shows, as a log."""
        newest = (count_tolerance(self.timers[at], self.series.value[at]) for at in points[-1:])
        return next(newest, TOLERANCE)

    def shifts(self, points: Indices) -> list[Shift]:
        """Each count is held against the first of its level, so that small steps add up."""
        values, timers = self.series.value[points].tolist(), [self.timers[at] for at in points]
        shifts, first = [], 0
        for at, (value, timer) in enumerate(zip(values, timers, strict=True)):
            tolerance = count_tolerance(timer, values[first]) if timer == timers[first] else 0
            if abs(log_ratio(value, values[first])) > tolerance:
                shifts.append(Shift(at, at, values[first], value, CERTAIN))
                first = at
            elif timer != timers[first]:
                first = at
        return shifts


def as_counts(trends: Trends, series: Series, points: Indices) -> Counts | None:
    """For our own counts, and for imported ones that jitter. Others are exact to the last digit."""
    if series.metric != INSTRUCTIONS.name:
        return None
    timers = [trends.settings[each].timer for each in series.setting.tolist()]
    values = series.value[points].tolist()
    moves = np.array(list(map(log_ratio, values[1:], values)))
    is_steady = len(moves) > 0 and bool(np.median(np.abs(moves)) < TOLERANCE / 8)
    repeats = not (series.spread > 0).any()
    if any(map(is_own_count, set(timers))):
        is_trusted = len(moves) < _FEWEST_MOVES or all(x.startswith(CALLGRIND) for x in timers if x)
        return Counts(series, timers, repeats and (is_trusted or is_steady))
    small = moves[(moves != 0) & (np.abs(moves) < TOLERANCE)]
    jitters = len(small) >= max(_FEWEST_JITTERS, len(moves) / 4) and small.min() < 0 < small.max()
    return Counts(series, timers, True) if jitters and is_steady and repeats else None
