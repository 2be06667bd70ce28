"""The changes in every series: what the detector found, and what it means."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from results_db.stats.detection import Shift
from results_db.store.trends import STATUSES, Series, Trends
from results_db.verdicts.levels import Indices, find_levels
from results_db.verdicts.step_checks import follows_run_dates, is_refuted, retirement

BY_DATE = "it follows the dates of the runs better than the order of the commits"
REFUTED = "a bisection did not reproduce it"
RETIRED = "it is no longer measured"


@dataclass(frozen=True)
class Change:
    series: Series
    kind: str  # step, drift or failure
    verdict: str  # regression or improvement
    position: int  # of the first measured commit at the new level
    previous: int | None  # of the last one at the old level
    state: str = "open"  # or unconfirmed, fixed, accepted
    before: float | None = None
    after: float | None = None
    sigmas: float | None = None
    environment: tuple[str, ...] = ()  # what changed along with it
    status: str | None = None  # of a failure
    reason: str | None = None  # why it fails, or why it was accepted
    fixed: int | None = None  # the position of the commit that undid it
    bisect: str | None = None
    doubt: str | None = None  # why the commit may be innocent, however clear the step
    dismissal: str | None = None  # why nobody need look into it

    @property
    def cause(self) -> str:
        return "environment" if self.environment else "code"

    @property
    def ratio(self) -> float | None:
        return (
            None if self.before is None or self.after is None else ratio_of(self.after, self.before)
        )

    @property
    def size(self) -> float:
        """As a log. A change without a percentage counts as a doubling."""
        return abs(math.log(self.ratio or 2))

    @property
    def confidence(self) -> str:
        if self.sigmas is None:
            return "high"
        if self.state == "unconfirmed" or self.doubt or self.sigmas < 5:
            return "low"
        return "medium" if self.sigmas < 8 else "high"

    @property
    def suspects(self) -> range:
        """The positions of the commits that could be to blame."""
        return range(
            self.position if self.previous is None else self.previous + 1, self.position + 1
        )


def ratio_of(after: float, before: float) -> float | None:
    ratio = after / before if before else math.nan
    return ratio if 0 < ratio < math.inf else None


def find_changes(trends: Trends, smallest_percent: float = 0) -> list[Change]:
    trunk = trends.history.trunk_length
    changes: dict[tuple[int, int, str], Change] = {}
    for levels in find_levels(trends)[0]:
        series = levels.series
        for line, shifts, _ in levels.lines:
            stated = trends.decisions.smallest(series.case, series.metric) if shifts else None
            for change in _interpreted(trends, series, line, shifts):
                if change.ratio is None or _is_large_enough(change, stated, smallest_percent):
                    changes.setdefault((id(series), change.position, change.verdict), change)
    failures = [change for series in trends.series for change in _failures(series, trunk)]
    is_retired = retirement(trends)
    return [
        replace(change, dismissal=change.dismissal or RETIRED, bisect=None)
        if change.verdict == "regression" and change.state != "fixed" and is_retired(change.series)
        else change
        for change in (_decided(trends, each) for each in (*changes.values(), *failures))
    ]


def _is_large_enough(change: Change, stated: float | None, percent: float) -> bool:
    return abs((change.ratio or 0) - 1) >= max(math.expm1(stated or 0), percent / 100)


def _interpreted(
    trends: Trends, series: Series, line: Indices, shifts: list[Shift]
) -> Iterator[Change]:
    sign = -1 if series.higher_is_better else 1
    for number, shift in enumerate(shifts):
        old, new = line[shift.start - 1], line[shift.end]
        state, halfway = "open", (shift.before + shift.after) / 2
        if not shift.confirmed:
            nearest_run = series.least[new] if shift.after > shift.before else series.most[new]
            if math.isnan(nearest_run):
                state = "unconfirmed"
            elif (nearest_run > halfway) != (shift.after > halfway):
                continue  # another run of the same commit did not see it
        worse = sign * (shift.after - shift.before) > 0
        # Undone once three quarters of it are gone.
        mark = sign * (0.75 * shift.before + 0.25 * shift.after)
        undone = [
            s for s in shifts[number + 1 :] if worse and s.confirmed and sign * s.after <= mark
        ]
        before, after = (trends.settings[series.setting[at]] for at in (old, new))
        start = shifts[number - 1].end if number else 0
        span = slice(start, shifts[number + 1].start if shifts[number + 1 :] else len(line))
        dated = shift.start == shift.end and follows_run_dates(series, line, shift, span)
        refuted = before == after and is_refuted(trends, series, line, shift, shifts)
        yield Change(
            series,
            "step" if shift.start == shift.end else "drift",
            "regression" if worse else "improvement",
            int(series.position[new]),
            int(series.position[old]),
            "unconfirmed" if refuted else "fixed" if undone else state,
            shift.before,
            shift.after,
            min(shift.sigmas, 1000),
            tuple(after.changes_since(before)) if shift.start == shift.end else (),
            fixed=int(series.position[line[undone[0].end]]) if undone else None,
            doubt=BY_DATE if dated else None,
            dismissal=REFUTED if refuted else None,
        )


def _failures(series: Series, trunk: int) -> Iterator[Change]:
    """Each stretch of commits at which the last word was a failure."""
    if not series.reasons:
        return
    kept = np.flatnonzero(series.on_line & (series.position < trunk)).tolist()
    standing = {int(series.position[at]): at for at in kept}
    failure: Change | None = None
    last_good = None
    for position, at in standing.items():
        status = STATUSES[series.status[at]]
        if status.failed:
            failure = failure or Change(series, "failure", "regression", position, last_good)
            failure = replace(failure, status=status.value, reason=series.reasons[at])
        elif failure:
            yield replace(failure, state="fixed", fixed=position)
            failure = None
        last_good = position if series.status[at] == 0 else last_good
    if failure:
        yield failure


def _decided(trends: Trends, change: Change) -> Change:
    commits, series = trends.history.commits, change.series
    if trends.decisions.accepted and change.verdict == "regression" and change.state != "fixed":
        blamed = [commits[at].hash for at in (*change.suspects, change.position)]
        if reason := trends.decisions.acceptance(series.case, blamed):
            return replace(change, state="accepted", reason=reason)
    if change.previous is None or change.environment or not commits[change.position].in_git:
        return change
    if change.previous == change.position or change.dismissal:
        return change
    ends = [commits[at].hash[:12] for at in (change.previous, change.position)]
    metric = (
        [] if series.metric == "time" or change.kind == "failure" else ["--metric", series.metric]
    )
    return replace(
        change, bisect=shlex.join(["kerneltrend", "bisect", series.case.name, *ends, *metric])
    )
