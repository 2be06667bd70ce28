"""What the front page says: first of all, whether anything is broken."""

from typing import Any, NamedTuple

import numpy as np

from results_db.records import Commit, Status
from results_db.trends import STATUSES, Series
from site_builder.overview import FAILED, Kernel, Overview
from site_builder.sparkline import sparkline

_RECENT_COMMITS = 8


class Failing(NamedTuple):
    """The cases of one kernel that have been failing since one commit."""

    since: Commit
    status: Status
    reason: str
    series: list[Series]


class KernelRow(NamedTuple):
    kernel: Kernel
    cases: int
    failing: int
    sparkline: str
    unchecked: bool


def front_page(overview: Overview) -> dict[str, Any]:
    history, counts = overview.history, overview.counts_by_commit()
    measured = [p for p in range(history.trunk_length) if counts["results"][p]]
    failing = {kernel.id: _failing(overview, kernel) for kernel in overview.kernels}
    moved = [p for p in measured if counts["worse"][p] or counts["better"][p]]
    newest_run = {run.machine: run for run in overview.trends.runs}
    position = {commit.hash: index for index, commit in enumerate(history.commits)}
    unbuilt = [
        run
        for run in overview.trends.runs
        if run.failure and max(measured, default=-1) < position[run.commit] < history.trunk_length
    ]
    return {
        "measured": len(measured),
        "newest": history.commits[measured[-1]] if measured else None,
        "newest_worse": counts["worse"][measured[-1]] if measured else 0,
        "unbuilt": unbuilt,
        "failing": [group for groups in failing.values() for group in groups],
        "recent": [
            (
                history.commits[p],
                counts["worse"][p],
                counts["better"][p],
                _kernels_moved(overview, p),
            )
            for p in moved[::-1][:_RECENT_COMMITS]
        ],
        "kernels": [_row(overview, kernel, failing[kernel.id]) for kernel in overview.kernels],
        "machines": [(label, newest_run[machine]) for machine, label in overview.machines.items()],
        "only_dirty": bool(overview.trends.runs) and not overview.series,
    }


def _failing(overview: Overview, kernel: Kernel) -> list[Failing]:
    groups: dict[tuple[int, Status], Failing] = {}
    for number in kernel.series:
        series, points = overview.series[number], overview.of_series(number)
        points = points[points["stands"] & (points["position"] < overview.history.trunk_length)]
        failed = FAILED[points["status"]]
        if len(points) and failed[-1]:
            since = int(points["position"][np.flatnonzero(~failed).max(initial=-1) + 1])
            status, reason = STATUSES[points["status"][-1]], series.reasons[points["index"][-1]]
            group = Failing(overview.history.commits[since], status, reason, [])
            members = groups.setdefault((since, status), group).series
            # A case's own metrics fail along with its time, and are no further news.
            if not any((s.case, s.machine) == (series.case, series.machine) for s in members[-8:]):
                members.append(series)
    return list(groups.values())


def _kernels_moved(overview: Overview, position: int) -> list[str]:
    points = overview.at_commit(position)
    moved = points["series"][(points["verdict"] != 0) & points["same_setting"]]
    return list(dict.fromkeys(overview.series[number].case.kernel for number in moved))


def _row(overview: Overview, kernel: Kernel, failing: list[Failing]) -> KernelRow:
    members = [overview.series[number] for number in kernel.series]
    return KernelRow(
        kernel,
        cases=len({series.case for series in members}),
        failing=len({series.case for group in failing for series in group.series}),
        sparkline=sparkline(overview, kernel),
        unchecked=any(series.checked is False for series in members),
    )
