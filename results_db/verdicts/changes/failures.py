"""What is not being measured: cases that fail, suites that do not load, and silent machines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from datetime import timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from results_db.model.metrics import METRICS, TIME
from results_db.model.names import format_params, parse_pairs
from results_db.model.records import ENVIRONMENT, WHOLE_MODULE, Case, Machine, Purpose, Status
from results_db.model.trends import STATUSES, RunSummary, Series, Trends
from results_db.model.units import counted
from results_db.verdicts.changes.change import SILENT, Change, Ends
from results_db.verdicts.changes.remeasured import remeasured_failure
from results_db.verdicts.changes.steps import first_seen
from results_db.verdicts.terms import Cause, ChangeVerdict, Kind, State

RETIRED = "it is no longer measured"
_MISSED = 5  # commits; one or two may be a -k, or a job that is still running
_FORGOTTEN = 50  # commits after which what is not measured counts as given up
_SILENT_TIME = timedelta(days=7)
_USUAL_GAPS = 3  # a nightly job has this many of its own longest recent gaps to come back


def case_failures(trends: Trends, series: Series) -> Iterator[Change]:
    """One for each way of failing, in each stretch of commits between two that worked."""
    if not series.reasons:
        return
    usable = series.on_line & (series.position < trends.history.trunk_length)
    standing = {int(series.position[at]): at for at in np.flatnonzero(usable).tolist()}
    build_errors = {run.failure for run in trends.runs}
    failing: dict[Status, list[int]] = {}
    last_good, status = None, Status.OK

    def failures() -> Iterator[Change]:
        for own, points in failing.items():
            first, newest = series.position[[points[0], points[-1]]].tolist()
            failure = Change(
                series,
                Kind.FAILURE,
                ChangeVerdict.REGRESSION,
                first,
                last_good,
                first_seen(trends, series, np.array(points)),
                status=own.value,
                reason=series.reasons[points[-1]],
                unbuilt=series.reasons[points[-1]] in build_errors,
            )
            yield remeasured_failure(trends, _failing_until(failure, newest))

    if series.case.kernel.endswith(WHOLE_MODULE):
        standing = dict(
            sorted((dict.fromkeys(_module_loaded_at(trends, series), -1) | standing).items())
        )
    for position, at in standing.items():
        status = STATUSES[series.status[at]] if at >= 0 else Status.OK
        if status.failed:
            failing.setdefault(status, []).append(at)
        elif status is Status.OK:
            yield from (replace(each, state=State.FIXED, fixed=position) for each in failures())
            failing, last_good = {}, position
    since = "it is skipped now" if status is Status.SKIPPED else "it fails in another way now"
    for each in failures():
        yield each if each.status == status else replace(each, dismissal=since)


def _failing_until(failure: Change, newest: int) -> Change:
    low = failure.previous
    return (
        failure if low is None else replace(failure, ends=Ends(low, failure.position, low, newest))
    )


def _module_loaded_at(trends: Trends, module: Series) -> set[int]:
    """The commits at which the cases that it stands for were listed."""
    case, trunk = module.case, trends.history.trunk_length
    shared = parse_pairs(case.params).items()
    return {
        position
        for each in trends.series
        if (each.case.suite, each.machine) == (case.suite, module.machine) and each.case != case
        if each.case.kernel.startswith(case.kernel[:-1])
        if shared <= parse_pairs(each.case.params).items()
        for position in each.position[each.on_line & (each.position < trunk)].tolist()
    }


def shared_among_metrics(changes: Iterable[Change]) -> Iterator[Change]:
    """A case's failure is stored under each metric, and one that is seldom measured lags behind.

    It takes the beginning and the end that the others show.
    """
    alike: dict[object, list[Change]] = defaultdict(list)
    for each in changes:
        alike[each.series.case, each.series.machine, each.status].append(each)
    for group in alike.values():
        for own in group:
            for other in (each for each in group if each.series is not own.series):
                own = _narrowed(own, other)
            yield own


def _narrowed(own: Change, other: Change) -> Change:
    is_within = other.position <= own.position < (other.fixed or np.inf)
    worked_later = other.previous is not None and (
        own.previous is None or own.previous < other.previous
    )
    if is_within and worked_later:
        dismissal = other.dismissal if own.previous is None else own.dismissal
        own = replace(own, position=other.position, previous=other.previous, dismissal=dismissal)
    positions = own.series.position
    last = positions[positions < (own.fixed or np.inf)].max()
    if other.fixed is not None and other.position <= last < other.fixed < (own.fixed or np.inf):
        return replace(own, state=State.FIXED, fixed=other.fixed)
    return own


def suite_failures(trends: Trends) -> Iterator[Change]:
    """Each stretch of commits at which a suite could not be built or loaded, and has no results."""
    runs = _trunk_runs(trends)
    failed = ((run.suite, run.environment_name, run.machine) for _, run in runs if run.failure)
    for suite, environment, machine in dict.fromkeys(failed):
        # A program that never ran has not named its device, so any machine can end its failure.
        here = [(at, run) for at, run in runs if run.machine == machine or not machine.processor]
        own = ((at, run) for at, run in here if run.suite == suite)
        outcomes = {at: run for at, run in own if run.environment_name == environment}
        params = format_params({ENVIRONMENT: environment} if environment else {})
        whole = _without_points(Case(suite or "", "", params), machine)
        failure, last_good = None, None
        for position, run in sorted(outcomes.items()):
            if run.failure and not run.results:
                failure = failure or Change(
                    whole,
                    Kind.FAILURE,
                    ChangeVerdict.REGRESSION,
                    position,
                    last_good,
                    (0, position),
                )
                failure = replace(
                    failure, status=Status.ERROR.value, reason=run.failure, unbuilt=True
                )
                failure = _failing_until(failure, position)
            elif not run.failure:
                if failure:
                    failure = remeasured_failure(trends, failure)
                    yield replace(failure, state=State.FIXED, fixed=position)
                failure, last_good = None, position
        if failure:
            without_it = {at for at, _ in here if at > max(outcomes)}
            failure = remeasured_failure(trends, failure)
            yield replace(failure, dismissal=RETIRED) if len(without_it) >= _MISSED else failure


def machines_failed_by(trends: Trends, run: RunSummary) -> list[Machine]:
    """Those for which a run's failure to build stands: all, if it never named its device."""
    if not run.failure or run.machine.processor:
        return [run.machine] if run.failure else []
    return sorted({run.machine, *(s.machine for s in trends.series if s.case.suite == run.suite)})


def silent_machines(trends: Trends) -> Iterator[Change]:
    """Those that reported regularly, and have let the trunk move on without them."""
    history, runs = trends.history, _trunk_runs(trends)
    measured = sorted({at for at, _ in runs})
    by_name: dict[str, list[tuple[int, RunSummary]]] = defaultdict(list)
    for at, run in runs:
        by_name[run.machine.name].append((at, run))
    for own in by_name.values():
        reached = sorted({at for at, _ in own})[-10:]
        last, newest = reached[-1], own[-1][1]
        missed = history.commits[last + 1 : history.trunk_length]
        if len(reached) < _MISSED or len(missed) < _MISSED:
            continue
        started, tip_date = newest.started, missed[-1].date
        if newest is runs[-1][1] and started and tip_date and started > tip_date:
            continue  # it is at work, on older commits
        places = np.searchsorted(measured, reached)
        overtaken = len(measured) - 1 - places[-1] >= max(
            _MISSED, _USUAL_GAPS * np.diff(places).max()
        )
        dates = [date for at in reached if (date := history.commits[at].date)]
        gap = max((after - before for before, after in pairwise(dates)), default=timedelta())
        waited = missed[-1].date - dates[-1] if dates and missed[-1].date else timedelta()
        if overtaken or waited > max(_SILENT_TIME, _USUAL_GAPS * gap):
            since = f", on {newest.started:%Y-%m-%d}" if newest.started else ""
            yield Change(
                _without_points(Case("", "", ""), newest.machine),
                Kind.FAILURE,
                ChangeVerdict.REGRESSION,
                last + 1,
                last,
                (0, last + 1),
                cause=Cause.MACHINE,
                status=SILENT,
                reason=f"it last reported {counted(len(missed), 'commit')} ago{since}",
            )


def unmeasured(trends: Trends) -> Iterator[str]:
    """What has lately stopped giving values without failing: skipped cases, and whole suites."""
    trunk, skipped = trends.history.trunk_length, 0
    reached: dict[tuple[str, str], NDArray[np.bool_]] = defaultdict(lambda: np.zeros(trunk, bool))
    for series in trends.series:
        points = np.flatnonzero(series.on_line & (series.position < trunk))
        for suite in ("", series.case.suite):
            reached[suite, series.machine.name][series.position[points]] = True
        if series.reasons and len(points) and STATUSES[series.status[points[-1]]] is Status.SKIPPED:
            skipped += bool((series.status[points[-_FORGOTTEN:]] == 0).any())
    if skipped:
        yield f"{skipped:,} series that had values {'is' if skipped == 1 else 'are'} skipped now."
    for (suite, machine), marks in reached.items():
        counts = np.cumsum(reached["", machine])
        own = counts[marks][-10:]
        missed = counts[-1] - own[-1] if len(own) >= _MISSED else 0
        if missed and max(_MISSED, _USUAL_GAPS * np.diff(own).max()) <= missed < _FORGOTTEN:
            yield f"Suite {suite} is missing from the last {missed} commits on {machine}."


def retirement(trends: Trends) -> Callable[[Series], bool]:
    """Whether a series has ended. One that only a nightly job measures has longer to come back.

    So has that of an instrument which is seldom used, as long as its case is measured.
    """
    trunk = trends.history.trunk_length
    reached: dict[object, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(trunk, bool))
    of_case: dict[object, list[Series]] = defaultdict(list)
    for each in trends.series:
        counts_here = (each.position < trunk) & ~each.trial
        reached[each.case.suite, each.machine.name][each.position[counts_here]] = True
        of_case[each.case, each.machine].append(each)
    counts = {key: np.cumsum(marks) for key, marks in reached.items()}

    def has_ended(series: Series, allowed: int = _MISSED) -> bool:
        positions = series.position[series.position < trunk][-10:]
        if not len(positions):
            return False
        count = counts[series.case.suite, series.machine.name]
        longest_gap = np.diff(count[positions]).max(initial=0)
        return bool(count[-1] - count[positions[-1]] >= max(allowed, 2 * longest_gap))

    def is_retired(series: Series) -> bool:
        if not has_ended(series):
            return False
        others = of_case[series.case, series.machine] if series.metric in METRICS else []
        is_seldom = any(each.metric != series.metric and not has_ended(each) for each in others)
        return not is_seldom or has_ended(series, _FORGOTTEN)

    return is_retired


def _trunk_runs(trends: Trends) -> list[tuple[int, RunSummary]]:
    """Those that count for the trends, oldest first, with their positions."""
    history = trends.history
    trunk = {commit.hash: at for at, commit in enumerate(history.commits[: history.trunk_length])}
    return [
        (trunk[run.commit], run)
        for run in trends.runs
        if run.commit in trunk
        and run.purpose == Purpose.HISTORY
        and not (run.dirty or run.excluded)
    ]


def _without_points(case: Case, machine: Machine) -> Series:
    names = [each.name for each in fields(Series)]
    of_arrays = names[names.index("position") : names.index("reasons")]
    arrays: dict[str, Any] = {name: np.empty(0, np.int32) for name in of_arrays}
    return Series(case, TIME.name, TIME.unit, False, machine, None, reasons={}, **arrays)
