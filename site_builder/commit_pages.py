"""What a commit's page says: what moved against the measured commit before it, and what failed."""

import math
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
        if finding.lead.kind == "step" and not finding.is_minor:
            findings.setdefault(finding.position, []).append(finding)

    for position, commit in enumerate(history.commits):
        points = overview.at_commit(position, "status", "stands", "base_position")
        moved = [
            Move(
                c.series,
                c.before,
                c.after,
                math.exp(c.smallest),
                c.verdict == "regression",
                list(c.environment),
            )
            for finding in findings.get(position, [])
            for c in finding.changes
            if c.before is not None and c.after is not None and not c.is_minor
        ]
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
                "moves": moved[:_MOST_ROWS],
                "move_count": len(moved),
                "failures": [_failure(overview, row) for row in points["row"][failed[:_MOST_ROWS]]],
                "failure_count": len(failed),
            },
        )


def _failure(overview: Overview, row: int) -> Failure:
    point = overview.point(row)
    series = overview.series[int(point["series"])]
    return Failure(series, STATUSES[int(point["status"])], series.reasons[int(point["index"])])
