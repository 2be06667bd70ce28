"""`changes`: what changed in the history, narrowed to what was asked for."""

from collector.engine.selection import Request
from results_db.model.decisions import case_matches
from results_db.model.errors import UserError, unknown_name
from results_db.model.trends import Trends
from results_db.verdicts.changes import Change, find_changes


def selected_changes(
    trends: Trends, percent: float, patterns: list[str], machine: str | None
) -> list[Change]:
    """Those that `-k` and `--machine` select. Other series still help to place a step."""
    names = [series.machine.name for series in trends.series]
    if machine is not None and machine not in names:
        raise unknown_name("machine", machine, names)
    for pattern in patterns:
        if not any(case_matches(pattern, series.case) for series in trends.series):
            raise UserError(f"-k {pattern!r} matches no stored case")
    request = Request(patterns=patterns)
    return [
        change
        for change in find_changes(trends, percent)
        if request.matches(change.series.case) and machine in (None, change.series.machine.name)
    ]
