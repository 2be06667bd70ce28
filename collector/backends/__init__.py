"""The one dispatch to backends. Each file here is one, and names its class `BACKEND`."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from collector.backends.timers import Call, Timer, WallTimer
from collector.engine.selection import Request
from results_db.model.errors import UnavailableError, unknown_name

_COMMAND_SUITES_ONLY = ("hip", "sycl")


class TimerPlan(NamedTuple):
    """The first round's choices, which later rounds repeat so that their samples compare."""

    timer: str
    calls: int


class Backend(ABC):
    """A device that kernels run on. Creating one raises UnavailableError if it cannot be used."""

    name: ClassVar[str]
    xp: Any

    def __init__(self, device: int) -> None:
        self.device = device

    @classmethod
    def parameters(cls, request: Request) -> dict[str, Any]:
        """The parameters that every case gets from the command line."""
        cache = {"cache": "cold"} if request.cold_cache else {}
        return {"backend": cls.name, "threads": request.threads or 1} | cache

    @abstractmethod
    def processor(self) -> str:
        """The model that does the work: no index, serial number or host name."""

    @abstractmethod
    def free_memory(self) -> int: ...

    @abstractmethod
    def flush_cache(self) -> None: ...

    def identity(self) -> str:
        """What tells this device from the host's others, however they are numbered."""
        return ""

    def versions(self) -> dict[str, str]:
        """The drivers and libraries that belong to the environment."""
        return {}

    def uniform(self, seed: int, shape: tuple[int, ...], dtype: str) -> Any:
        """An array on the device, uniform in [0, 1)."""
        import numpy as np

        return self.xp.asarray(
            np.random.default_rng(seed).random(shape, dtype=np.dtype(dtype).type)
        )

    def synchronize(self) -> None:  # noqa: B027  (most devices queue nothing)
        """Wait for all queued work."""

    def timer(self, run: Call, prepare: Call | None, plan: TimerPlan | None) -> Timer:
        """A timer that suits this call, warmed up and calibrated."""
        return self.made_ready(WallTimer(run, prepare, self.synchronize), plan)

    @staticmethod
    def made_ready(timer: Timer, plan: TimerPlan | None) -> Timer:
        timer.calls = plan.calls if plan else 1
        timer.warm_up()
        if plan is None:
            timer.calibrate()
        return timer

    def clock_mhz(self) -> float | None:
        return None

    def telemetry(self) -> dict[str, Any]:
        """The device's state, read just after a case."""
        return {}

    def warnings(self) -> list[str]:
        """Reasons to doubt what is measured now."""
        return []

    def recover(self) -> bool:
        """Clean up after a case. False if the process can no longer use the device."""
        return True


def backend_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def check_backend_name(name: str) -> None:
    known = [*backend_names(), *_COMMAND_SUITES_ONLY]
    if name not in known:
        raise unknown_name("backend", name, known)


def open_backend(name: str, device: int) -> Backend:
    """Start a backend, or say why not and which ones do work. There is never a fall-back."""
    check_backend_name(name)
    try:
        return _open(name, device)
    except UnavailableError as error:
        available = ", ".join(each for each in backend_names() if _works(each))
        raise UnavailableError(
            f"backend {name} is not available: {error}. Available: {available}"
        ) from error


def _open(name: str, device: int) -> Backend:
    if name not in backend_names():
        raise UnavailableError("Python suites cannot run on it, only command suites")
    backend: Backend = importlib.import_module(f"{__name__}.{name}").BACKEND(device)
    return backend


def _works(name: str) -> bool:
    try:
        _open(name, 0)
    except UnavailableError:
        return False
    return True
