"""What `changes` prints."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from kerneltrend.reports import tables
from results_db.model.metrics import with_metric
from results_db.model.records import Commit
from results_db.model.trends import Trends
from results_db.model.units import counted
from results_db.verdicts.changes import Change
from results_db.verdicts.findings import Finding, group
from results_db.verdicts.terms import State


def show_changes(changes: Sequence[Change], trends: Trends, as_json: bool) -> None:
    findings, commits = group(changes), trends.history.commits
    if as_json:
        tables.print_json(
            [_object(change, commits) for each in findings for change in each.changes]
        )
        return
    console = tables.console()
    for finding in findings:
        console.print(
            _heading(finding, commits), *_details(finding, commits), sep="\n    ", soft_wrap=True
        )
    current = [finding.lead.state for finding in findings if finding.is_current]
    doubtful = current.count(State.UNCONFIRMED)
    of_them = f", {doubtful:,} of them unconfirmed" if doubtful else ""
    found = f"{counted(len(findings), 'finding')} in {len(trends.series):,} series"
    console.print("\n" * bool(findings) + f"{found}; {len(current):,} to look into{of_them}.")


def _heading(finding: Finding, commits: Sequence[Commit]) -> Text:
    lead = finding.lead
    commit = commits[lead.position]
    place = f"{commit.hash[:10]}  {commit.subject}"
    if lead.kind == "drift":
        place = f"{commits[lead.previous or 0].hash[:10]}..{commit.hash[:10]}"
    state = lead.state if lead.verdict == "regression" or lead.state != "open" else "improvement"
    state = "dismissed" if lead.dismissal else state
    style = "red" if finding.is_current else "green" if lead.verdict == "improvement" else "dim"
    cause = " (environment)" * (lead.cause == "environment")
    return Text.assemble((f"{state:<11} {finding.effect}{cause}", style), f"  {place}")


def _details(finding: Finding, commits: Sequence[Commit]) -> list[Text]:
    lead = finding.lead
    lines = [
        f"{with_metric(lead.series.case.name, lead.series.metric)} on {lead.series.machine.name}"
    ]
    lines[0] += f", and {finding.others}" if finding.others else ""
    remarks = finding.remarks + (
        [] if lead.fixed is None else [f"undone by {commits[lead.fixed].hash[:10]}"]
    )
    lines += ["; ".join(remarks)] if remarks else []
    command = [Text(f"$ {lead.bisect}", "dim")] if finding.is_current and lead.bisect else []
    return [*map(Text, lines), *command]


def _object(change: Change, commits: Sequence[Commit]) -> dict[str, Any]:
    def hash_at(position: int | None) -> str | None:
        return None if position is None else commits[position].hash

    series = change.series
    plain = (
        "ratio",
        "kind",
        "verdict",
        "cause",
        "state",
        "before",
        "after",
        "confidence",
        "sigmas",
    )
    return (
        tables.identity(series.case, series.metric, series.machine.name)
        | {"commit": hash_at(change.position), "previous": hash_at(change.previous)}
        | {
            key: getattr(change, key)
            for key in (*plain, "environment", "status", "reason", "bisect")
        }
        | {"doubt": change.doubt, "dismissal": change.dismissal}
        | {"unit": series.unit, "fixed": hash_at(change.fixed)}
        | {"suspects": [] if change.kind == "drift" else list(map(hash_at, change.suspects))}
    )
