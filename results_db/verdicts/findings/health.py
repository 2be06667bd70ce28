"""Whether anything is broken now. Only what was measured and could be judged is called healthy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from results_db.model.metrics import METRICS, baseline_in
from results_db.model.units import counted
from results_db.verdicts.changes.doubtful import ALWAYS_DOUBTFUL
from results_db.verdicts.changes.series_verdict import SeriesVerdict
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.terms import DOUBTFUL, HealthLevel, Kind, State

_TOLERATED = math.log(1.1)  # a history that could hide more than this is not called healthy


class Health(NamedTuple):
    level: HealthLevel
    headline: str
    badge: str
    caveats: list[str]  # what could not be judged


def is_too_noisy(verdict: SeriesVerdict) -> bool:
    return max(_TOLERATED, verdict.smallest) < verdict.hidden_loss < math.inf


def health_of(
    findings: Sequence[Finding], measured: Sequence[SeriesVerdict], missing: list[str]
) -> Health:
    """`measured` are the series that the trunk still measures; `missing` tells of others."""
    valued = [each for each in measured if len(each.lines[0].points)]
    valued = _without_occasional(valued)
    unjudged = [v for v in valued if _is_unjudged(v)]
    noisy = sorted(
        (each for each in valued if len(each.lines[0].points) > 1 and is_too_noisy(each)),
        key=lambda each: each.hidden_loss,
    )
    doubtful = [
        change
        for finding in findings
        for change in finding.changes
        if change.dismissal == ALWAYS_DOUBTFUL and change.state is State.OPEN
    ]
    still_measured = {id(each.series) for each in measured}
    cases = {
        each.series.case: each.reason for each in doubtful if id(each.series) in still_measured
    }
    caveats = list(missing)
    if cases:
        (case, reason), *others = cases.items()
        names = case.name + f" and {counted(len(others), 'more case')}" * bool(others)
        caveats.append(f"The results of {names} are doubtful, and can show only losses: {reason}.")
    if noisy:
        worst, usual = noisy[-1], _percent(noisy[len(noisy) // 2].hidden_loss)
        extreme = f", and {worst.series.case.name} one of {_percent(worst.hidden_loss)}"
        caveats.append(
            f"{len(noisy):,} of {len(valued):,} series {'is' if len(noisy) == 1 else 'are'} noisy "
            f"enough to hide a loss of about {usual}"
            + (extreme if len(noisy) > 2 else f" ({worst.series.case.name})")
            + "."
        )
    if unjudged:
        verb = "has" if len(unjudged) == 1 else "have"
        caveats.append(
            f"{len(unjudged):,} of {len(valued):,} series {verb} too few results to judge."
        )
    if trouble := _trouble([finding for finding in findings if finding.is_current]):
        return Health(*trouble, caveats)
    if not valued:
        return Health(HealthLevel.UNKNOWN, "No results yet", "no results", caveats)
    if len(unjudged) == len(valued):
        return Health(HealthLevel.UNKNOWN, "Too few results to judge", "too few results", caveats)
    if cases:
        headline = f"No regression found, but {_cases(len(cases))} doubtful"
        return Health(HealthLevel.UNKNOWN, headline, f"{len(cases):,} doubtful", caveats)
    if caveats:
        headline = "No regression found, but one could be hidden"
        return Health(
            HealthLevel.UNKNOWN, headline, "too noisy" if noisy else "partly judged", caveats
        )
    return Health(HealthLevel.GOOD, "Nothing is broken", "ok", caveats)


def _trouble(current: list[Finding]) -> tuple[HealthLevel, str, str] | None:
    failures = [c for f in current for c in f.leading if c.kind is Kind.FAILURE]
    baselines = {baseline_in(c.series.metric, c.series.unit) for c in failures if c.is_broken}
    broken = {
        each.series.case
        for each in failures
        if each.is_broken and not baseline_in(each.series.metric, each.series.unit)
    }
    doubtful = {each.series.case for each in failures if each.status == DOUBTFUL}
    moved = [finding for finding in current if finding.lead.kind is not Kind.FAILURE]
    confirmed = sum(finding.lead.state is State.OPEN for finding in moved)
    if any(each.unbuilt for each in failures):
        return HealthLevel.BAD, "The newest commit could not be measured", "not built"
    if broken:
        return HealthLevel.BAD, f"{_cases(len(broken))} failing", f"{len(broken):,} failing"
    if doubtful:
        others = f"; {counted(confirmed, 'open regression')}" * bool(confirmed)
        headline = f"{_cases(len(doubtful))} now doubtful{others}"
        return HealthLevel.WARN, headline, f"{len(doubtful):,} doubtful"
    if confirmed:
        return (
            HealthLevel.WARN,
            counted(confirmed, "open regression"),
            counted(confirmed, "regression"),
        )
    if baselines:
        return HealthLevel.WARN, f"The baseline {min(baselines)} is failing", "baseline failing"
    if failures:
        names = ", ".join(each.series.machine.name for each in failures)
        return HealthLevel.WARN, f"No recent results from {names}", "silent"
    return (HealthLevel.WARN, "The newest commit may be slower", "unconfirmed") if moved else None


def _is_unjudged(verdict: SeriesVerdict) -> bool:
    return len(verdict.lines[0].points) < 2 or math.isinf(verdict.hidden_loss)


def _without_occasional(valued: list[SeriesVerdict]) -> list[SeriesVerdict]:
    """An instrument that was tried on a few earlier commits leaves no gap in what is judged."""
    ends = [int(each.series.position[each.lines[0].points[-1]]) for each in valued]
    newest: dict[object, int] = {}
    for each, end in sorted(zip(valued, ends, strict=True), key=lambda pair: pair[1]):
        newest[each.series.case, each.series.machine] = end
    return [
        each
        for each, end in zip(valued, ends, strict=True)
        if end == newest[each.series.case, each.series.machine]
        or not (each.series.metric in METRICS and _is_unjudged(each))
    ]


def _cases(count: int) -> str:
    return f"{counted(count, 'case')} {'is' if count == 1 else 'are'}"


def _percent(size: float) -> str:
    return f"{math.expm1(min(size, 9)):,.0%}"
