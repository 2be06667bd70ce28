"""Metrics of which a move below some amount is none, such as a few hundred bytes of memory."""

import numpy as np

from results_db.model.metrics import metric_named
from results_db.model.trends import Series
from results_db.stats.noise import Floats

_MOSTLY = 0.75


def least_move(series: Series) -> float:
    return metric_named(series.metric, series.unit).least_move


def is_steady(series: Series, values: Floats) -> bool:
    """Whether its noise is all far below that amount, which makes it as good as exact."""
    if not (least := least_move(series)):
        return False
    scatter = series.spread * series.value
    known = np.concatenate([np.abs(np.diff(values)), 2 * scatter[np.isfinite(scatter)]])
    # One large move may be a step, however short the series.
    return len(known) > 1 and (known >= least / 2).sum() <= max(1, (1 - _MOSTLY) * len(known))


def held(series: Series, values: Floats) -> Floats:
    """Each level holds until a value is that far from it, so small moves can add up to a step."""
    if not (least := least_move(series)):
        return values
    levels = values.tolist()
    for at in range(1, len(levels)):
        if abs(levels[at] - levels[at - 1]) < least:
            levels[at] = levels[at - 1]
    return np.array(levels)
