"""What a profiler is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from collector.backends.base import Backend
from collector.backends.timers import Call
from collector.instruments.base import Launch
from collector.instruments.profilers.own_code import OwnCode
from results_db.model.profiles import Profile


class ProfileFailed(Exception):
    """The message says why. It costs only the explanation."""


@dataclass
class Profiler(ABC):
    """One profile of one side. A copy of it records in a worker, and the parent reads the files."""

    name: ClassVar[str]
    is_sampled: ClassVar[bool] = False  # more profiles then give a better one

    folder: Path  # an empty one
    metric: str  # that is to be explained
    value: float  # about what it reads

    def launch(self) -> Launch:
        """In the parent. Raises ProfileFailed or UnavailableError."""
        return Launch()

    def start(self, backend: Backend) -> None:  # noqa: B027  (most need nothing)
        """In the worker, before the suite is loaded."""

    @abstractmethod
    def record(self, run: Call, prepare: Call) -> None:
        """In the worker. `prepare` must precede each call, and is left out."""

    @abstractmethod
    def read(self, own: OwnCode) -> Profile:
        """In the parent. Raises ProfileFailed."""
