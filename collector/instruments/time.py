"""The time of a call, by whichever of its backend's timers suits it."""

from collector.backends.base import Backend
from collector.backends.timers import Call, TimerPlan, TimerUnfit
from collector.instruments.base import Instrument
from results_db.model.metrics import TIME


class Time(Instrument):
    """Ready once it is made. Without a plan, it chooses a timer and calibrates it."""

    metric = TIME

    def __init__(
        self, backend: Backend, run: Call, prepare: Call | None, plan: TimerPlan | None = None
    ) -> None:
        super().__init__(backend, run, prepare)
        try:
            self._timer = backend.timer(run, prepare, plan)
        except TimerUnfit as unfit:
            self.fall_back(unfit)

    @property
    def plan(self) -> TimerPlan:
        return TimerPlan(self._timer.name, self._timer.calls)

    def sample(self) -> float:
        """Raises TimerUnfit if the timer fails; earlier samples then do not compare with later."""
        return self._timer.sample()

    def fall_back(self, unfit: TimerUnfit) -> None:
        self._timer = unfit.fallback.made_ready(None)

    def sample_in_turn(self, plan: TimerPlan) -> float:
        """One sample by a plan shared with another process, which has just had its turn."""
        if plan.timer != self._timer.name:
            self._timer = self.backend.timer(self.run, self.prepare, plan)
        self._timer.calls = plan.calls
        try:
            if plan.calls > 1 and self.prepare is None:
                self._timer.elapsed(1)  # the other process has filled the caches
            return self._timer.sample()
        except TimerUnfit as unfit:
            self._timer = unfit.fallback
            return self._timer.sample()
