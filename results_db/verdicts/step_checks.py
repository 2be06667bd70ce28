"""Reasons to doubt a step, or to stop caring, that its values alone do not show."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from results_db.model.trends import Series, Trends
from results_db.stats.detection import Shift
from results_db.stats.differences import from_pairs

_RETIRED_AFTER = 5  # commits at which its suite was measured without it; one or two may be a -k
_FEWEST_STRAYS = 3


def retirement(trends: Trends) -> Callable[[Series], bool]:
    """Whether a series has ended. One that only a nightly job measures has longer to come back."""
    trunk = trends.history.trunk_length
    reached: dict[object, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(trunk, bool))
    for each in trends.series:
        reached[each.case.suite, each.machine][each.position[each.position < trunk]] = True
    counts = {key: np.cumsum(marks) for key, marks in reached.items()}

    def is_retired(series: Series) -> bool:
        count = counts[series.case.suite, series.machine]
        own = count[series.position[series.position < trunk][-10:]]
        longest_gap = np.diff(own).max(initial=0)
        return bool(len(own) and count[-1] - own[-1] >= max(_RETIRED_AFTER, 2 * longest_gap))

    return is_retired


def is_refuted(
    trends: Trends, series: Series, line: NDArray[np.intp], shift: Shift, shifts: Sequence[Shift]
) -> bool:
    """Whether a bisection measured across it, and no other shift, and found not half of it."""
    if series.unit != "s" or min(shift.before, shift.after) <= 0:
        return False
    size, position = math.log(shift.after / shift.before), series.position[line]
    for trial in trends.trials.get((series.case, series.machine), ()):
        within = [
            s
            for s in shifts
            if s.confirmed or s == shift
            if trial.against < position[s.end] and position[s.start - 1] < trial.at
        ]
        covers = trial.against <= position[shift.start - 1] and position[shift.end] <= trial.at
        if covers and within == [shift] and from_pairs(trial.log_ratios).bound() < abs(size) / 2:
            return True
    return False


def follows_run_dates(series: Series, line: NDArray[np.intp], shift: Shift, span: slice) -> bool:
    """Whether the order of the runs parts high from low far better than that of the commits.

    Then something changed on the day, and the commit only happens to be near the border.
    """
    halfway = math.sqrt(shift.before * shift.after) if shift.before * shift.after > 0 else 0
    is_new = (series.value[line[span]] > halfway) == (shift.after > shift.before)
    by_commit = _strays(is_new)
    by_date = _strays(is_new[np.argsort(series.turn[line[span]])])
    return by_commit >= _FEWEST_STRAYS and 4 * by_date < by_commit


def _strays(is_new: NDArray[np.bool_]) -> int:
    """How many the best single cut leaves on the wrong side, whichever side comes first."""
    wrong = np.cumsum(is_new) + (~is_new).sum() - np.cumsum(~is_new)
    return int(min(wrong.min(), len(is_new) - wrong.max()))
