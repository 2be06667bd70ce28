"""Turning the rounds of one case into its results."""

from dataclasses import dataclass, field
from typing import NamedTuple

from collector.backends import TimerPlan
from results_db.model.names import format_pairs, parse_pairs
from results_db.model.records import Case, Quantity, Result, Status
from results_db.stats.summary import summarise


class Round(NamedTuple):
    """What one process found. The first result says whether the case as a whole worked."""

    results: list[Result]
    warnings: tuple[str, ...] = ()
    plan: TimerPlan | None = None

    @classmethod
    def failed(cls, quantity: Quantity, status: Status, reason: str) -> "Round":
        return cls([Result(quantity, status, reason=reason)])


@dataclass
class CaseRounds:
    case: Case
    rounds: list[Round] = field(default_factory=list)

    @property
    def ended(self) -> bool:
        """One failure or skip decides the case: a kernel that crashes now and then is broken."""
        return bool(self.rounds) and self.rounds[-1].results[0].status is not Status.OK

    @property
    def plan(self) -> TimerPlan | None:
        return self.rounds[-1].plan if self.rounds else None

    def results(self) -> list[Result]:
        by_quantity: dict[Quantity, list[Result]] = {}
        for each in self.rounds:
            for result in each.results:
                by_quantity.setdefault(result.quantity, []).append(result)
        if self.ended:
            failure = self.rounds[-1].results[0]
            return [failure._replace(quantity=quantity) for quantity in by_quantity]
        return [_combined(results) for results in by_quantity.values()]


def _combined(rounds: list[Result]) -> Result:
    if failure := next((each for each in rounds if each.value is None), None):
        return failure
    last = rounds[-1]
    # If a later round had to fall back on another timer, the earlier ones do not compare.
    rounds = [each for each in rounds if (each.timer, each.calls) == (last.timer, last.calls)]
    values = tuple(each.value or 0.0 for each in rounds)
    value, spread = summarise([[each] for each in values])
    telemetry = {k: v for each in rounds for k, v in parse_pairs(each.telemetry or "").items()}
    return last._replace(
        value=value,
        spread=spread if len(rounds) > 1 else last.spread,
        telemetry=format_pairs(telemetry) or None,
        rounds=values,
        samples=tuple(sample for each in rounds for sample in each.samples),
    )
