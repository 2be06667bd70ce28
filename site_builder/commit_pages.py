"""What a commit's page says: what moved against the measured commit before it, and what failed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from results_db.model.records import Commit, Status
from results_db.model.trends import STATUSES, RunSummary, Series
from results_db.verdicts.findings import Finding
from site_builder.overview import FAILED, Overview

_MOST_ROWS = 50  # the page's full table, which loads its own data, has the rest


class Move(NamedTuple):
    series: Series
    before: float
    after: float
    threshold: float
    worse: bool
    base: Commit
    setting_changes: list[str]


class Failure(NamedTuple):
    series: Series
    status: Status
    reason: str


def commit_pages(overview: Overview) -> Iterator[tuple[Commit, dict[str, Any]]]:
    history = overview.history
    runs: dict[str, list[RunSummary]] = {}
    for run in overview.trends.runs:
        runs.setdefault(run.commit, []).append(run)
    child = {parent: index for index, parent in reversed(list(enumerate(history.parent)))}
    child.pop(history.trunk_length - 1, None)  # a branch is not what comes after the trunk's tip

    findings: dict[int, list[Finding]] = {}
    for finding in overview.findings:
        if finding.lead.kind == "step":
            findings.setdefault(finding.lead.position, []).append(finding)

    for position, commit in enumerate(history.commits):
        points = overview.at_commit(
            position, "verdict", "step", "status", "stands", "base_position"
        )
        moved = np.flatnonzero(points["verdict"])
        size = np.nan_to_num(np.abs(points["step"][moved]), nan=np.inf)
        ranked = moved[np.lexsort((-size, -points["verdict"][moved]))]
        failed = np.flatnonzero(FAILED[points["status"]] & points["stands"])
        bases = [base for base in np.unique(points["base_position"]).tolist()[::-1] if base >= 0]
        parent = history.parent[position]
        yield (
            commit,
            {
                "position": position,
                "findings": findings.get(position, []),
                "on_trunk": position < history.trunk_length,
                "older": history.commits[parent] if parent >= 0 else None,
                "newer": history.commits[child[position]] if position in child else None,
                "runs": runs.get(commit.hash, []),
                "results": overview.counts["results"][position],
                "bases": [history.commits[base] for base in bases if base != position],
                "moves": [_move(overview, row) for row in points["row"][ranked[:_MOST_ROWS]]],
                "move_count": len(moved),
                "failures": [_failure(overview, row) for row in points["row"][failed[:_MOST_ROWS]]],
                "failure_count": len(failed),
            },
        )


def _move(overview: Overview, row: int) -> Move:
    point = overview.point(row)
    series, settings = overview.series[int(point["series"])], overview.trends.settings
    base, index = int(point["base"]), int(point["index"])
    return Move(
        series,
        float(series.value[base]),
        float(series.value[index]),
        float(point["threshold"]),
        bool(point["verdict"] > 0),
        overview.history.commits[int(point["base_position"])],
        []
        if point["same_setting"]
        else settings[series.setting[index]].changes_since(settings[series.setting[base]]),
    )


def _failure(overview: Overview, row: int) -> Failure:
    point = overview.point(row)
    series = overview.series[int(point["series"])]
    return Failure(series, STATUSES[int(point["status"])], series.reasons[int(point["index"])])
