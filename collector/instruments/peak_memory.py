"""What a call adds, at its peak, to the memory of the device that it runs on."""

from collections.abc import Iterator
from contextlib import contextmanager

from collector.backends.base import Backend
from collector.backends.timers import TimerPlan
from collector.instruments.base import Instrument, Launch
from results_db.model.metrics import PEAK_MEMORY


class PeakMemory(Instrument):
    metric = PEAK_MEMORY

    @classmethod
    def suits(cls, backend: type[Backend]) -> bool:
        return bool(backend.memory_tracer)

    @classmethod
    @contextmanager
    def launch(cls, backend: type[Backend]) -> Iterator[Launch]:
        yield Launch(variables={"PYTHONHASHSEED": "0", **backend.unpooled_variables})

    @classmethod
    def start(cls, backend: Backend) -> None:
        backend.watch_memory()

    @property
    def plan(self) -> TimerPlan:
        return TimerPlan(self.backend.memory_tracer, 1)

    def sample(self) -> float:
        """The lesser of two calls, since one may also grow a cache or a list."""
        peaks = []
        for _ in range(2):
            if self.prepare:
                self.prepare()
            peaks.append(self.backend.peak_memory(self.run))
        return min(peaks)
