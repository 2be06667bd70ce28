"""What a suite's author writes: `kernel`, `Work`, `Skip`, and the `Context` they are given."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from results_db.model.precisions import DTYPE_NAMES

if TYPE_CHECKING:
    from collector.backends.base import Backend
    from collector.engine.selection import Selection

Params = Mapping[str, Any]
Metrics = Mapping[str, float | tuple[float, str]]
SetUp = TypeVar("SetUp", bound=Callable[..., "Work"])


class Skip(Exception):
    """Raise this in a kernel's body to skip the case, with the reason."""


@dataclass(frozen=True, kw_only=True)
class Work:
    """What to time and how to check it.

    run: the call that is timed. It returns its output.
    expect: returns the right output. It is evaluated before the first call of `run`.
    check: tests the output in a way of its own; it returns False or asserts to reject it.
    reset: restores inputs that `run` overwrites. It precedes every call and is not timed.
    rtol, atol: the tolerances for `expect`; by default they follow the precision.
    flops, bytes: the work of one call, from which rates are derived.
    metrics: further figures, each a number or (number, unit), or a function that returns
        them after the first call.
    against: baselines by name. Each is called, reset and checked as `run` is, and sampled in turn
        with it, which gives the metric `speedup_vs_NAME`.
    """

    run: Callable[[], Any]
    expect: Callable[[], Any] | None = None
    check: Callable[..., Any] | None = None
    reset: Callable[[], Any] | None = None
    rtol: float | None = None
    atol: float | None = None
    flops: float | None = None
    bytes: float | None = None
    metrics: Metrics | Callable[[], Metrics] | None = None
    against: Mapping[str, Callable[[], Any]] | None = None

    def __post_init__(self) -> None:
        for name in ("run", "expect", "check", "reset"):
            given = getattr(self, name)
            if not callable(given) and (given is not None or name == "run"):
                raise TypeError(f"Work's {name} must be a function: write {name}=lambda: …")
        for name in ("rtol", "atol", "flops", "bytes"):
            given = getattr(self, name)
            if given is not None and not 0 <= float(given) < float("inf"):
                raise ValueError(f"Work's {name} must be a finite number from 0 up, not {given}")
        if self.against is not None and not (
            isinstance(self.against, Mapping)
            and all(isinstance(name, str) and name.strip() for name in self.against)
            and all(map(callable, self.against.values()))
        ):
            raise TypeError('Work\'s against must name functions: against={"numpy": lambda: …}')


class Context:
    """Where a case runs: `backend`, `device`, `threads` and `precision`; `xp`, which is NumPy or
    CuPy; and `build`, the folder into which this commit was built."""

    def __init__(self, backend: Backend, threads: int, precision: str, build: Path) -> None:
        self._backend = backend
        self._seeds = itertools.count()
        self.backend: str = backend.name
        self.device: int = backend.device
        self.threads = threads
        self.precision = precision
        self.build = build

    @cached_property
    def xp(self) -> Any:
        return self._backend.xp

    @property
    def dtype(self) -> Any:
        """The NumPy type of this case's precision; float64 if the kernel names none."""
        if self.precision != "bfloat16":
            return self.xp.dtype(DTYPE_NAMES[self.precision])
        try:
            import ml_dtypes
        except ImportError:
            raise Skip("bfloat16 arrays need `pip install ml-dtypes`") from None
        return self.xp.dtype(ml_dtypes.bfloat16)

    def random(self, *shape: int, dtype: Any = None) -> Any:
        """An array on the device, uniform in [-1, 1) and the same in every run."""
        dtype = self.dtype if dtype is None else self.xp.dtype(dtype)
        if dtype.kind in "biu":
            raise TypeError(f"ctx.random makes floating-point arrays, not {dtype}; scale and cast")
        sizes = tuple(shape[0]) if len(shape) == 1 and isinstance(shape[0], Iterable) else shape
        real = "float64" if dtype.name in ("float64", "complex128") else "float32"
        parts = (2,) if dtype.kind == "c" else ()
        values = self._backend.uniform(next(self._seeds), (*sizes, *parts), real)
        values *= 2
        values -= 1
        return values.view(dtype).reshape(sizes) if parts else values.astype(dtype, copy=False)

    def require_memory(self, size: float) -> None:
        """Skip the case unless the device has this many bytes free."""
        free = self._backend.free_memory()
        if size > 0.9 * free:
            raise Skip(f"needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free")


def gave_arrays(context: Context) -> bool:
    """Whether a case has asked its context for NumPy or CuPy, or for anything made with them."""
    return "xp" in vars(context)


@dataclass(frozen=True)
class Kernel:
    name: str
    set_up: Callable[..., Work]
    axes: Mapping[str, list[Any]]
    cases: list[Params] | Callable[[Selection], Iterable[Params]]
    backends: tuple[str, ...] | None


# Set only while a suite file runs, so that importing one elsewhere has no effect.
declared_kernels: ContextVar[list[Kernel]] = ContextVar("declared_kernels")


@overload
def kernel(set_up: SetUp, /) -> SetUp: ...
@overload
def kernel(
    *,
    name: str | None = None,
    cases: Iterable[Params] | Callable[[Selection], Iterable[Params]] | None = None,
    backends: Iterable[str] | None = None,
    **axes: Any,
) -> Callable[[SetUp], SetUp]: ...
def kernel(
    set_up: SetUp | None = None,
    /,
    *,
    name: str | None = None,
    cases: Iterable[Params] | Callable[[Selection], Iterable[Params]] | None = None,
    backends: Iterable[str] | None = None,
    **axes: Any,
) -> SetUp | Callable[[SetUp], SetUp]:
    """Declare a kernel: a function that sets a case up and returns its `Work`.

    Every other keyword is a parameter, and their lists make a grid. `cases` lists parameter sets
    one by one, or is a function from the `Selection` to such a list. The function receives a
    `Context` and those parameters that it names.
    """
    grid = {key: _as_list(values) for key, values in axes.items()}
    listed = [{}] if cases is None else cases if callable(cases) else list(cases)
    allowed = None if backends is None else tuple(_as_list(backends))

    def declare(function: SetUp) -> SetUp:
        declared = Kernel((name or function.__name__).strip(), function, grid, listed, allowed)
        declared_kernels.get([]).append(declared)
        return function

    return declare if set_up is None else declare(set_up)


def _as_list(values: Any) -> list[Any]:
    single = isinstance(values, str | type) or not isinstance(values, Iterable)
    return [values] if single else list(values)
