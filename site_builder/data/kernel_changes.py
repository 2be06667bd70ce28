"""The findings' changes as a kernel's page tells them, in the words of every other report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from results_db.model.history import History
from results_db.model.records import Machine
from results_db.model.trends import Series
from results_db.verdicts.changes.change import SILENT, Change
from results_db.verdicts.findings import wording
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.terms import DOUBTFUL, ChangeVerdict, Kind, State


class Found(NamedTuple):
    change: Change
    finding: Finding
    rank: int  # among all changes, in the order of the findings


class KernelChanges:
    def __init__(self, findings: list[Finding]) -> None:
        self._of_series: dict[int, list[Found]] = defaultdict(list)
        self._of_suite: dict[str, list[Found]] = defaultdict(list)  # "" has the silent machines
        pairs = ((change, finding) for finding in findings for change in finding.changes)
        for rank, (change, finding) in enumerate(pairs):
            found, case = Found(change, finding, rank), change.series.case
            if case.kernel:
                self._of_series[id(change.series)].append(found)
            else:
                self._of_suite[case.suite].append(found)

    def of(self, series: Series) -> list[Found]:
        return self._of_series.get(id(series), [])

    def outages(self, suite: str, machine: Machine) -> Iterator[Found]:
        """When the whole suite could not be measured there, or the machine fell silent."""
        for name in dict.fromkeys((suite, "")):
            for found in self._of_suite.get(name, ()):
                theirs = found.change.series.machine
                by_name = found.change.status == SILENT or not theirs.processor
                if theirs == machine or (by_name and theirs.name == machine.name):
                    yield found

    def drawing_order(self, series: Series) -> tuple[int, float]:
        """Steps come before failures, which have no line to show."""
        return min((_interest(found.change) for found in self.of(series)), default=(6, 0))


def _interest(change: Change) -> tuple[int, float]:
    if change.kind is Kind.FAILURE:
        return 3 if change.is_current else 6, 0
    if change.is_current:
        return 0 if change.state is State.OPEN else 2, -change.size_now
    if change.is_minor:
        return 5, -change.size
    is_of_code = wording.standing(change) not in ("dismissed", "explained", State.UNCONFIRMED)
    return 1 if is_of_code else 4, -change.size


def _tone(change: Change) -> str:
    """How loudly it is shown."""
    if change.is_current:
        return "bad" if change.kind is Kind.FAILURE and change.status != DOUBTFUL else "worse"
    if change.is_minor:
        return "minor"
    return "better" if wording.standing(change) == ChangeVerdict.IMPROVEMENT else "settled"


def told(found: Found, history: History) -> dict[str, Any]:
    change, finding, rank = found
    return {
        "kind": change.kind,
        "verdict": change.verdict,
        "state": "dismissed" if change.dismissal else change.state,
        "previous": change.previous,
        "position": change.position,
        "ratio": change.ratio and float(f"{change.ratio:.5g}"),
        "tone": _tone(change),
        "standing": wording.standing(change),
        "effect": wording.effect(change),
        "remarks": wording.remarks(replace(finding, changes=[change]), history),
        "rank": rank,
        "finding": finding.id,
        "blamed": finding.position,  # other series may have narrowed it
    }
