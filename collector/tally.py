"""Turning the rounds of one case into its results."""

import math
from dataclasses import dataclass, field
from statistics import median

from collector.backends import TimerPlan
from collector.worker.messages import Measurement
from results_db.analysis.summary import summarise
from results_db.names import format_params
from results_db.records import Case, Quantity, Result, Status
from results_db.units import to_stored


@dataclass
class Tally:
    case: Case
    rounds: list[Measurement] = field(default_factory=list)

    @property
    def ended(self) -> bool:
        """One failure or skip decides the case: a kernel that crashes now and then is broken."""
        return bool(self.rounds) and self.rounds[-1].status is not Status.OK

    @property
    def plan(self) -> TimerPlan | None:
        return self.rounds[-1].plan if self.rounds else None

    def results(self) -> list[Result]:
        """The time first, then the kernel's own metrics."""
        last = self.rounds[-1]
        metrics = dict.fromkeys((name, unit) for name, (_, unit) in self.rounds[0].metrics.items())
        own = [self._metric(name, unit) for name, unit in metrics]
        if self.ended or last.plan is None:
            return [
                Result(Quantity(self.case), last.status, None, last.reason, checked=last.checked),
                *own,
            ]
        # If a later round had to fall back on another timer, the earlier ones do not compare.
        rounds = [each.samples for each in self.rounds if each.plan == last.plan]
        value, spread = summarise(rounds)
        telemetry = {key: fact for each in self.rounds for key, fact in each.telemetry.items()}
        time = Result(
            Quantity(self.case),
            value=value,
            spread=spread,
            flops=last.flops,
            bytes=last.bytes,
            checked=last.checked,
            timer=last.plan.timer,
            calls=last.plan.calls,
            telemetry=format_params(telemetry) or None,
            rounds=tuple(map(median, rounds)),
            samples=tuple(sample for samples in rounds for sample in samples),
        )
        return [time, *own]

    def _metric(self, name: str, unit: str) -> Result:
        last = self.rounds[-1]
        quantity = Quantity(self.case, name, to_stored(0, unit)[1])
        if self.ended:
            return Result(quantity, last.status, reason=last.reason)
        values = [to_stored(r.metrics[name][0], unit)[0] for r in self.rounds if name in r.metrics]
        if not all(map(math.isfinite, values)):
            return Result(quantity, Status.ERROR, reason="the metric is not a finite number")
        value, spread = summarise([[each] for each in values])
        return Result(
            quantity, value=value, spread=spread, checked=last.checked, rounds=tuple(values)
        )
