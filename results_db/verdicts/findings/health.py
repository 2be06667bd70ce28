"""Whether anything is broken now. Only what was measured and could be judged is called healthy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from results_db.model.units import counted
from results_db.verdicts.changes.change import SILENT
from results_db.verdicts.changes.series_verdict import SeriesVerdict
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.terms import HealthLevel, Kind, State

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
    unjudged = [v for v in valued if len(v.lines[0].points) < 2 or math.isinf(v.hidden_loss)]
    noisy = sorted(
        (each for each in valued if len(each.lines[0].points) > 1 and is_too_noisy(each)),
        key=lambda each: each.hidden_loss,
    )
    caveats = list(missing)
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
    if caveats:
        headline = "No regression found, but one could be hidden"
        return Health(
            HealthLevel.UNKNOWN, headline, "too noisy" if noisy else "partly judged", caveats
        )
    return Health(HealthLevel.GOOD, "Nothing is broken", "ok", caveats)


def _trouble(current: list[Finding]) -> tuple[HealthLevel, str, str] | None:
    failures = [c for f in current for c in f.leading if c.kind is Kind.FAILURE]
    broken = {each.series.case for each in failures if each.status != SILENT}
    moved = [finding for finding in current if finding.lead.kind is not Kind.FAILURE]
    confirmed = sum(finding.lead.state is State.OPEN for finding in moved)
    if any(each.unbuilt for each in failures):
        return HealthLevel.BAD, "The newest commit could not be measured", "not built"
    if broken:
        headline = f"{counted(len(broken), 'case')} {'is' if len(broken) == 1 else 'are'} failing"
        return HealthLevel.BAD, headline, f"{len(broken):,} failing"
    if confirmed:
        return (
            HealthLevel.WARN,
            counted(confirmed, "open regression"),
            counted(confirmed, "regression"),
        )
    if failures:
        names = ", ".join(each.series.machine.name for each in failures)
        return HealthLevel.WARN, f"No recent results from {names}", "silent"
    return (HealthLevel.WARN, "The newest commit may be slower", "unconfirmed") if moved else None


def _percent(size: float) -> str:
    return f"{math.expm1(min(size, 9)):,.0%}"
