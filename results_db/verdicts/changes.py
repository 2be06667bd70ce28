"""The changes in every series: what the detector found, and what it means."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from results_db.model.metrics import metric_named
from results_db.model.trends import STATUSES, Series, Trends
from results_db.stats.detection import Shift, analyse
from results_db.stats.placement import could_be_at
from results_db.verdicts.step_checks import follows_run_dates, is_refuted, retirement
from results_db.verdicts.terms import Cause, ChangeVerdict, Confidence, Kind, State

Indices = NDArray[np.intp]
BY_DATE = "it follows the dates of the runs better than the order of the commits"
REFUTED = "a bisection did not reproduce it"
RETIRED = "it is no longer measured"
_NEARBY = 3  # points by which noise can misplace a small step


@dataclass(frozen=True)
class Change:
    series: Series
    kind: Kind
    verdict: ChangeVerdict
    position: int  # of the first measured commit at the new level
    previous: int | None  # of the last one at the old level
    state: State = State.OPEN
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
    def cause(self) -> Cause:
        return Cause.ENVIRONMENT if self.environment else Cause.CODE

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
    def confidence(self) -> Confidence:
        if self.sigmas is None:
            return Confidence.HIGH
        if self.state is State.UNCONFIRMED or self.doubt or self.sigmas < 5:
            return Confidence.LOW
        return Confidence.MEDIUM if self.sigmas < 8 else Confidence.HIGH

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
    analysed = [
        (series, line, *analyse(series.value[line], _stated_noise(series, line)))
        for series in trends.series
        for line in _lines(series, trunk)
    ]
    votes = Counter(
        int(series.position[line[shift.start]])
        for series, line, shifts, _ in analysed
        for shift in shifts
        if shift.confirmed and shift.start == shift.end
    )
    changes: dict[tuple[int, int, str], Change] = {}
    for series, line, shifts, noise in analysed:
        placed = [_placed(series, line, shift, noise, votes) for shift in shifts]
        stated = trends.decisions.smallest(series.case, series.metric) if shifts else None
        for change in _interpreted(trends, series, line, placed):
            if change.ratio is None or _is_large_enough(change, stated, smallest_percent):
                changes.setdefault((id(series), change.position, change.verdict), change)
    failures = [change for series in trends.series for change in _failures(series, trunk)]
    is_retired = retirement(trends)
    return [
        replace(change, dismissal=change.dismissal or RETIRED, bisect=None)
        if change.verdict is ChangeVerdict.REGRESSION
        and change.state is not State.FIXED
        and is_retired(change.series)
        else change
        for change in (_decided(trends, each) for each in (*changes.values(), *failures))
    ]


def _is_large_enough(change: Change, stated: float | None, percent: float) -> bool:
    return abs((change.ratio or 0) - 1) >= max(math.expm1(stated or 0), percent / 100)


def _lines(series: Series, trunk: int) -> Iterator[Indices]:
    """Its trend, and any history that was back-filled beside it in another environment."""
    yield series.line(trunk)
    if not series.on_line.all():
        usable = (series.status == 0) & (series.position < trunk) & ~series.excluded
        for setting in np.unique(series.setting[usable & ~series.on_line]):
            yield np.flatnonzero(usable & (series.setting == setting))


def _stated_noise(series: Series, line: Indices) -> float:
    spreads = series.spread[line[:8]]
    return math.nan if np.isnan(spreads).all() else float(np.nanmax(spreads))


def _placed(
    series: Series, line: Indices, shift: Shift, noise: float, votes: Counter[int]
) -> Shift:
    """Move a step that noise leaves in doubt to a new environment, or to where others stepped."""
    if shift.start != shift.end or not shift.confirmed or math.isnan(noise):
        return shift

    def appeal(at: int) -> tuple[bool, int, int]:
        new_setting = series.setting[line[at]] != series.setting[line[at - 1]]
        return bool(new_setting), votes[int(series.position[line[at]])], -abs(at - shift.start)

    values = series.value[line]
    nearby = range(max(1, shift.start - _NEARBY), min(len(line), shift.start + _NEARBY + 1))
    at = max((at for at in nearby if could_be_at(values, shift, at, noise)), key=appeal)
    return shift._replace(start=at, end=at)


def _interpreted(
    trends: Trends, series: Series, line: Indices, shifts: list[Shift]
) -> Iterator[Change]:
    sign = -1 if series.higher_is_better else 1
    for number, shift in enumerate(shifts):
        old, new = line[shift.start - 1], line[shift.end]
        state, halfway = State.OPEN, (shift.before + shift.after) / 2
        if not shift.confirmed:
            nearest_run = series.least[new] if shift.after > shift.before else series.most[new]
            if math.isnan(nearest_run):
                state = State.UNCONFIRMED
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
            Kind.STEP if shift.start == shift.end else Kind.DRIFT,
            ChangeVerdict.REGRESSION if worse else ChangeVerdict.IMPROVEMENT,
            int(series.position[new]),
            int(series.position[old]),
            State.UNCONFIRMED if refuted else State.FIXED if undone else state,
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
            failure = failure or Change(
                series, Kind.FAILURE, ChangeVerdict.REGRESSION, position, last_good
            )
            failure = replace(failure, status=status.value, reason=series.reasons[at])
        elif failure:
            yield replace(failure, state=State.FIXED, fixed=position)
            failure = None
        last_good = position if series.status[at] == 0 else last_good
    if failure:
        yield failure


def _decided(trends: Trends, change: Change) -> Change:
    commits, series = trends.history.commits, change.series
    if (
        trends.decisions.accepted
        and change.verdict is ChangeVerdict.REGRESSION
        and change.state is not State.FIXED
    ):
        blamed = [commits[at].hash for at in (*change.suspects, change.position)]
        if reason := trends.decisions.acceptance(series.case, blamed):
            return replace(change, state=State.ACCEPTED, reason=reason)
    if change.previous is None or change.environment or not commits[change.position].in_git:
        return change
    if change.previous == change.position or change.dismissal:
        return change
    ends = [commits[at].hash[:12] for at in (change.previous, change.position)]
    metric = (
        []
        if metric_named(series.metric).is_main or change.kind is Kind.FAILURE
        else ["--metric", series.metric]
    )
    return replace(
        change, bisect=shlex.join(["kerneltrend", "bisect", series.case.name, *ends, *metric])
    )
