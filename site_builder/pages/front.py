"""What the front page says: first of all, whether anything is broken."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from results_db.model.records import Machine
from results_db.verdicts.changes.series_verdict import SeriesVerdict
from results_db.verdicts.findings import wording
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.terms import Kind
from site_builder.overview import Overview
from site_builder.pages.machines import MachineRecord
from site_builder.parts.listings import Listing
from site_builder.parts.small_charts import Charts
from site_builder.parts.summaries import Summaries

_SUITE_RANGE, _KERNEL_RANGE = 1.1, 2  # the least ratio that a small line's height stands for
_Item = tuple[dict[str, Any], str]


def front_page(overview: Overview) -> dict[str, Any]:
    history = overview.history
    measured = [p for p in range(history.trunk_length) if overview.counts["results"][p]]
    return {
        "health": overview.verdicts.health,
        "measured": len(measured),
        "newest": history.commits[measured[-1]] if measured else None,
        "only_dirty": bool(overview.trends.runs) and not overview.series,
    }


def state_of(finding: Finding) -> str:
    if finding.is_current and finding.lead.kind is Kind.FAILURE:
        return "failing" if finding.lead.is_broken else str(finding.lead.status)
    return "minor" if finding.is_minor else wording.standing(finding.lead)


def choices(listings: Iterable[Listing]) -> dict[str, list[str]]:
    """What each filter offers."""
    keys = [each for listing in listings for each in listing.keys]
    return {
        name: sorted({value for each in keys for value in each.get(name, ())})
        for name in ("suite", "machine", "state")
    }


def front_listings(
    overview: Overview, charts: Charts, machines: list[MachineRecord], macros: Any
) -> list[Listing]:
    """`macros` are those of cards.html."""
    groups: dict[str, list[_Item]] = {"attention": [], "past": [], "minor": []}
    current = [finding for finding in overview.findings if finding.is_current]
    rest = [finding for finding in overview.findings if not finding.is_current]
    for finding in current + sorted(rest, key=lambda finding: -finding.position):
        group = "attention" if finding.is_current else "minor" if finding.is_minor else "past"
        chart = charts.of_change(finding.lead, charts.window(finding), only_judged=True)
        card = macros.card(finding, chart, state_of(finding))
        groups[group].append((_keys(finding, overview), card))
    summaries = Summaries(overview)
    machine_rows = [
        ({"machine": [each.machine.name]}, macros.machine_row(number, each))
        for number, each in enumerate(machines, 1)
    ]
    return [
        _listing("attention", 12, 12, groups["attention"]),
        _listing("past", 4, 12, groups["past"]),
        _listing("minor", 0, 12, groups["minor"]),
        _listing("indices", 12, 12, _tiles(overview, summaries, macros)),
        _listing("kernels", 50, 50, _kernel_rows(overview, summaries, macros)),
        _listing("machines", 12, 12, machine_rows),
    ]


def _listing(name: str, opening: int, page_size: int, items: Iterable[_Item]) -> Listing:
    pairs = list(items)
    return Listing(
        name, opening, page_size, [keys for keys, _ in pairs], [html for _, html in pairs]
    )


def _keys(finding: Finding, overview: Overview) -> dict[str, Any]:
    series = [change.series for change in finding.changes]
    machines, suites = {each.machine.name for each in series}, {each.case.suite for each in series}
    kernels = {each.case[:2] for each in series}
    if finding.is_current and not finding.lead.series.case.kernel:  # none of these is measured
        kernels |= {
            each.case[:2]
            for each in overview.series
            if each.machine.name in machines and not suites.isdisjoint(("", each.case.suite))
        }
    return {
        "suite": sorted({suite for suite, _ in kernels} - {""}),
        "machine": sorted(machines),
        "state": [state_of(finding)],
        "names": sorted(map("/".join, kernels)),
    }


def _tiles(overview: Overview, summaries: Summaries, macros: Any) -> Iterator[_Item]:
    members: dict[tuple[str, Machine], list[SeriesVerdict]] = defaultdict(list)
    for each in overview.verdicts.series:
        members[each.series.case.suite, each.series.machine].append(each)
    for (suite, machine), verdicts in members.items():
        keys = {"suite": [suite], "machine": [machine.name], "names": [suite]}
        yield keys, macros.tile(suite, machine, summaries.of(verdicts, _SUITE_RANGE))


def _kernel_rows(overview: Overview, summaries: Summaries, macros: Any) -> Iterator[_Item]:
    for kernel in overview.kernels:
        verdicts = [overview.verdicts.series[number] for number in kernel.series]
        summary = summaries.of(verdicts, _KERNEL_RANGE)
        keys = {
            "suite": [kernel.suite],
            "machine": sorted({each.series.machine.name for each in verdicts}),
            "names": [f"{kernel.suite}/{kernel.name}"],
            "cases": summary.cases,
            "change": round(summary.trend.loss, 4),
        }
        yield keys, macros.kernel_row(kernel, summary)
