"""How far noise leaves the place of a step in doubt."""

import numpy as np

from results_db.stats.detection import Shift
from results_db.stats.noise import Floats

_DOUBT = 6.0  # in variances of added squared error: a likelihood ratio of 20


def could_be_at(values: Floats, step: Shift, index: int, noise: float) -> bool:
    """Whether the points between the step and `index` fit the other level nearly as well."""
    if index == step.start:
        return True
    between = values[min(index, step.start) : max(index, step.start)]
    if min(between.min(), step.before, step.after) <= 0:
        return False
    own, other = (step.before, step.after) if index < step.start else (step.after, step.before)
    # A spike is far from both levels, and so speaks for neither.
    misfit = [
        np.minimum((np.log(between / level) / noise) ** 2, 16).sum() for level in (own, other)
    ]
    return bool(misfit[1] - misfit[0] < _DOUBT)
