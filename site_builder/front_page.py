"""What the front page says: first of all, whether anything is broken."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from results_db.records import Case
from site_builder.overview import Kernel, Overview
from site_builder.sparkline import sparkline

_RECENT_FINDINGS = 8
_RETIRED_AFTER = 5  # commits at which its suite was measured without it; one or two may be a -k


class KernelRow(NamedTuple):
    kernel: Kernel
    cases: int
    failing: int
    sparkline: str
    unchecked: bool
    retired: bool


def front_page(overview: Overview) -> dict[str, Any]:
    history, counts = overview.history, overview.counts_by_commit()
    measured = [p for p in range(history.trunk_length) if counts["results"][p]]
    current = [each for each in overview.findings if each.is_current]
    failing = {c.series.case for f in current for c in f.changes if c.kind == "failure"}
    reached: dict[str, set[int]] = {}  # the commits at which each suite was last seen
    for series in overview.series:
        on_trunk = series.position[series.position < history.trunk_length]
        reached.setdefault(series.case.suite, set()).update(on_trunk[-_RETIRED_AFTER:].tolist())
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
        "unbuilt": unbuilt if not failing else [],
        "failing": len(failing),
        "current": current,
        "past": sorted(
            (each for each in overview.findings if not each.is_current),
            key=lambda finding: -finding.lead.position,
        )[:_RECENT_FINDINGS],
        "kernels": [_row(overview, kernel, failing, reached) for kernel in overview.kernels],
        "machines": [(label, newest_run[machine]) for machine, label in overview.machines.items()],
        "only_dirty": bool(overview.trends.runs) and not overview.series,
    }


def _row(
    overview: Overview, kernel: Kernel, failing: set[Case], reached: Mapping[str, set[int]]
) -> KernelRow:
    members = [overview.series[number] for number in kernel.series]
    cases = {series.case for series in members}
    unchecked = any(series.checked is False for series in members)
    last = max(int(series.position[-1]) for series in members)
    retired = sum(position > last for position in reached[kernel.suite]) >= _RETIRED_AFTER
    line = sparkline(overview, kernel)
    return KernelRow(kernel, len(cases), len(cases & failing), line, unchecked, retired)
