"""What one commit did to many series, as one finding."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from results_db.model.metrics import metric_named
from results_db.model.units import SECONDS, counted, format_change
from results_db.verdicts.changes import Change
from results_db.verdicts.terms import ChangeVerdict, Confidence, Kind, State


@dataclass(frozen=True)
class Finding:
    changes: list[Change]  # the largest first

    @property
    def lead(self) -> Change:
        """The one to show: the largest of those that measure time, if any do."""
        return next(
            (each for each in self.changes if metric_named(each.series.metric).is_main),
            self.changes[0],
        )

    @property
    def is_current(self) -> bool:
        lead = self.lead
        is_open = lead.state in (State.OPEN, State.UNCONFIRMED) and not lead.dismissal
        return lead.verdict is ChangeVerdict.REGRESSION and is_open

    @property
    def is_doubtful(self) -> bool:
        return all(change.confidence is not Confidence.HIGH for change in self.changes)

    @property
    def weight(self) -> float:
        """Size and breadth: ten cases at 10% weigh as one at 35%."""
        return math.hypot(*(change.size for change in self.changes))

    @property
    def effect(self) -> str:
        lead = self.lead
        if lead.status:
            return lead.status
        words = ("slower", "faster") if lead.series.unit == SECONDS else ("worse", "better")
        word = words[lead.verdict is ChangeVerdict.IMPROVEMENT]
        # A twelfth of the time is "12.0× faster"; "91.7% faster" would read as barely twice.
        ratio = 1 / lead.ratio if lead.ratio and 0 < lead.ratio <= 0.5 else lead.ratio
        size = format_change(ratio).lstrip("+-")
        return f"{size} {word}" + " by drift" * (lead.kind is Kind.DRIFT)

    @property
    def others(self) -> str:
        cases = {(change.series.case, change.series.machine) for change in self.changes}
        kernels = len({case[:2] for case, _ in cases})
        more = counted(len(cases) - 1, "more case") if len(cases) > 1 else ""
        return more + (f" ({kernels} kernels in all)" if kernels > 1 else "")

    @property
    def remarks(self) -> list[str]:
        lead = self.lead
        remarks = [*lead.environment, *([lead.reason.splitlines()[0]] if lead.reason else [])]
        unmeasured = min(len(change.suspects) for change in self.changes) - 1
        if unmeasured > 0 and lead.kind is not Kind.DRIFT:
            remarks.append(f"or {counted(unmeasured, 'unmeasured commit')} before it")
        if lead.dismissal or lead.doubt:
            remarks += filter(None, (lead.dismissal, lead.doubt))
        elif lead.state is State.UNCONFIRMED:
            remarks.append("one run shows it so far")
        elif self.is_doubtful:
            remarks.append(f"{lead.confidence} confidence")
        return remarks


def group(changes: Iterable[Change]) -> list[Finding]:
    """Current regressions first, the sure ahead of the doubtful, failures next, then weight."""
    groups: dict[tuple[object, ...], list[Change]] = {}
    for change in sorted(changes, key=lambda each: -each.size):
        # A drift belongs to no commit, so those of one kernel go together.
        place = change.series.case[:2] if change.kind is Kind.DRIFT else change.position
        key = (place, change.kind, change.verdict, change.cause, change.state, change.dismissal)
        groups.setdefault(key, []).append(change)

    def urgency(finding: Finding) -> tuple[object, ...]:
        lead = finding.lead
        state = list(State).index(lead.state)
        return (
            not finding.is_current,
            state,
            finding.is_doubtful,
            lead.kind is not Kind.FAILURE,
            -finding.weight,
            -lead.position,
        )

    return sorted(map(Finding, groups.values()), key=urgency)
