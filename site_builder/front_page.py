"""What the front page says: first of all, whether anything is broken."""

from collections.abc import Callable
from typing import Any, NamedTuple

from results_db.model.records import Case, Machine
from results_db.model.trends import Series
from results_db.verdicts.findings import Finding
from site_builder.overview import Kernel, Overview
from site_builder.sparkline import Index, index_of

_SUITE_RANGE, _KERNEL_RANGE = 1.1, 2  # the least ratio that a small line's height stands for


class KernelRow(NamedTuple):
    kernel: Kernel
    cases: int
    failing: int
    trend: Index
    unchecked: bool
    retired: bool


def front_page(overview: Overview) -> dict[str, Any]:
    history = overview.history
    measured = [p for p in range(history.trunk_length) if overview.counts["results"][p]]
    position = {commit.hash: index for index, commit in enumerate(history.commits)}
    failing = {
        c.series.case for f in overview.findings if f.is_current for c in f.changes if c.status
    }
    unbuilt = [
        run
        for run in overview.trends.runs
        if run.failure and max(measured, default=-1) < position[run.commit] < history.trunk_length
    ]
    is_retired = overview.verdicts.is_retired
    members: dict[tuple[str, Machine], list[int]] = {}
    for number, series in enumerate(overview.series):
        members.setdefault((series.case.suite, series.machine), []).append(number)
    stories = _by_commit([each for each in overview.findings if not each.is_minor])
    current = [story for story in stories if story[0].is_current]
    return {
        "health": overview.verdicts.health,
        "measured": len(measured),
        "newest": history.commits[measured[-1]] if measured else None,
        "unbuilt": unbuilt,
        "attention": current,
        "past": sorted(
            (s for s in stories if not s[0].is_current), key=lambda s: -s[0].lead.position
        ),
        "indices": [
            (*key, index_of(overview, numbers, _SUITE_RANGE)) for key, numbers in members.items()
        ],
        "kernels": [_row(overview, kernel, failing, is_retired) for kernel in overview.kernels],
        "newest_runs": {run.machine: run for run in overview.trends.runs},
        "only_dirty": bool(overview.trends.runs) and not overview.series,
    }


def _by_commit(findings: list[Finding]) -> list[list[Finding]]:
    """All that one commit did, its most urgent finding first."""
    stories: dict[object, list[Finding]] = {}
    for number, finding in enumerate(findings):
        key = ("drift", number) if finding.lead.kind == "drift" else finding.lead.position
        stories.setdefault(key, []).append(finding)
    return list(stories.values())


def _row(
    overview: Overview, kernel: Kernel, failing: set[Case], is_retired: Callable[[Series], bool]
) -> KernelRow:
    members = [overview.series[number] for number in kernel.series]
    cases = {series.case for series in members}
    unchecked = any(series.checked is False for series in members)
    retired = all(map(is_retired, members))
    index = index_of(overview, kernel.series, _KERNEL_RANGE)
    return KernelRow(kernel, len(cases), len(cases & failing), index, unchecked, retired)
