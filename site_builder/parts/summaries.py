"""A kernel, or a suite on a machine, in brief: made of the findings, so it agrees with them."""

from collections import defaultdict
from typing import NamedTuple

from results_db.verdicts.changes.change import Change
from results_db.verdicts.changes.series_verdict import SeriesVerdict
from results_db.verdicts.findings.grouping import Finding
from site_builder.overview import Overview
from site_builder.parts.sparkline import Index, index_of


class Summary(NamedTuple):
    cases: int  # without retired ones, unless all are
    trend: Index
    troubles: list[tuple[Finding, Change]]  # the current findings, each with its worst change here
    troubled: int  # the cases that the first regression among them concerns
    failing: int  # cases
    doubtful: int  # cases, at their newest results
    unchecked: bool
    retired: bool


class Summaries:
    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._current: list[tuple[Finding, Change]] = []  # the most urgent first
        for finding in overview.findings:
            lead = finding.lead
            changes = [lead, *(each for each in finding.changes if each is not lead)]
            self._current += [(finding, each) for each in changes if each.is_current]
        self._ranks: dict[object, list[int]] = defaultdict(list)
        for rank, (_, change) in enumerate(self._current):
            series = change.series
            whole = series.case.suite, series.machine.name
            self._ranks[id(series) if series.case.kernel else whole].append(rank)

    def of(self, verdicts: list[SeriesVerdict], least_range: float) -> Summary:
        overview, members = self._overview, [each.series for each in verdicts]
        # A suite that does not build, or a silent machine, concerns all its series.
        wholes = {(suite, s.machine.name) for s in members for suite in ("", s.case.suite)}
        keys = (*map(id, members), *wholes)
        own: dict[str, list[tuple[Finding, Change]]] = defaultdict(list)
        for rank in sorted(rank for key in keys for rank in self._ranks.get(key, ())):
            own[self._current[rank][0].id].append(self._current[rank])
        failing = {c.series.case for pairs in own.values() for _, c in pairs if c.is_broken}
        trunk = overview.history.trunk_length
        moved = next((pairs for pairs in own.values() if not pairs[0][1].status), [])
        live = [each for each in verdicts if not overview.verdicts.is_retired(each.series)]
        return Summary(
            len({each.series.case for each in live or verdicts}),
            index_of(live or verdicts, overview.history.trunk_length, least_range),
            [pairs[0] for pairs in own.values()],
            len({change.series.case for _, change in moved}),
            sum(bool(case.kernel) for case in failing),
            len({each.series.case for each in live if each.series.newest_doubt(trunk)}),
            any(each.checked is False for each in members),
            not live,
        )
