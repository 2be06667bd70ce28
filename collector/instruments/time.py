"""The time of a call, by whichever of its backend's timers suits it."""

from collector.backends.timers import Timer, TimerPlan, WallTimer
from collector.instruments.base import Clock
from results_db.model.metrics import CALL_TIME, TIME


class Time(Clock):
    metric = TIME

    def timer(self, plan: TimerPlan | None) -> Timer:
        return self.backend.timer(self.run, self.prepare, plan)

    def companions(self) -> list[Clock]:
        """A GPU's timers leave the host's share out."""
        return [CallTime(self.backend, self.run, self.prepare, None)] if self.backend.is_gpu else []


class CallTime(Clock):
    """From the start of one call on an idle device until that device is idle again."""

    metric = CALL_TIME

    def timer(self, plan: TimerPlan | None) -> Timer:
        """One call to a sample, since several would overlap their launches with the work."""
        return WallTimer(self.run, self.prepare, self.backend.synchronize)
