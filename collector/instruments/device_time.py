"""For how long a call keeps the device at work, from the device's own trace."""

from itertools import repeat

from collector.backends.base import Backend
from collector.backends.timers import Call, Timer, TimerPlan
from collector.instruments.base import Clock
from results_db.model.metrics import DEVICE_TIME


class DeviceTime(Clock):
    metric = DEVICE_TIME

    @classmethod
    def suits(cls, backend: type[Backend]) -> bool:
        return backend.traces_work

    @classmethod
    def start(cls, backend: Backend) -> None:
        backend.watch_work()

    def timer(self, plan: TimerPlan | None) -> Timer:
        return _TraceTimer(self.run, self.prepare, self.backend).made_ready(plan)


class _TraceTimer(Timer):
    name = "trace"
    most_calls = 8  # the trace has no cost of its own to spread over more

    def __init__(self, run: Call, prepare: Call | None, backend: Backend) -> None:
        super().__init__(run, prepare)
        self._backend = backend

    def elapsed(self, calls: int) -> float:
        def work() -> None:
            for _ in repeat(None, calls):
                self.run()
                self._backend.synchronize()  # so that no call's work overlaps the next one's

        return self._backend.busy_seconds(work)
