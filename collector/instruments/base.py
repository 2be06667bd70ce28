"""What an instrument is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from collector.backends.base import Backend
from collector.backends.timers import Call
from results_db.model.metrics import Metric


class Instrument(ABC):
    """Measures calls of `run`. `prepare`, if any, must precede each call and is not measured."""

    metric: ClassVar[Metric]

    def __init__(self, backend: Backend, run: Call, prepare: Call | None) -> None:
        self.backend, self.run, self.prepare = backend, run, prepare

    @abstractmethod
    def sample(self) -> float:
        """One reading for one call, in the metric's unit."""
