"""The `benchmark` fixture, with the interface that pytest-benchmark and pytest-codspeed give it."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from collector.backends.base import Backend
from collector.backends.timers import WallTimer
from collector.engine.api import Skip, Work
from collector.engine.checks.calls import Calls
from collector.engine.checks.first_call import FirstCall
from collector.engine.ready_case import with_garbage_collection
from collector.engine.rounds import Measurement
from collector.engine.selection import Request
from collector.instruments import DEFAULT_INSTRUMENT
from collector.runners.workers.source import Measure, Repeatable, SelfMeasured

Target = Callable[..., Any]


class Stats(dict[str, float]):
    """pytest-benchmark's figures, which tests read as `stats["mean"]` or as `stats.stats.mean`."""

    def __init__(self, seconds: Sequence[float]) -> None:
        mean, ordered = statistics.fmean(seconds), sorted(seconds)
        low, high = ordered[len(ordered) // 4], ordered[3 * len(ordered) // 4]
        super().__init__(
            min=ordered[0], max=ordered[-1], mean=mean, median=statistics.median(seconds),
            stddev=statistics.pstdev(seconds), q1=low, q3=high, iqr=high - low,
            rounds=len(seconds), iterations=1, total=sum(seconds), ops=1 / mean if mean else 0,
        )  # fmt: skip
        vars(self).update(self, stats=self, data=list(seconds))


class BenchmarkFixture:
    enabled, disabled = True, False

    def __init__(
        self, item: Any, backend: Backend, request: Request, measure: Measure, is_checked: bool
    ) -> None:
        self.name, self.fullname, self.group = item.name, item.nodeid, None
        given: Any = getattr(item, "callspec", None)
        self.param, self.params = given and given.id, given and given.params
        self.extra_info: dict[str, Any] = {}
        self.stats: Stats | None = None
        self.measurement: Measurement | None = None
        self._backend, self._request, self._measure = backend, request, measure
        self._is_checked, self._is_used = is_checked, False

    def __call__(self, target: Target, /, *args: Any, **kwargs: Any) -> Any:
        return self._repeated(Work(run=_bound(target, args, kwargs)))

    def pedantic(
        self,
        target: Target,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Target | None = None,
        teardown: Target | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """The counts matter only if they allow one call and no more; else the engine decides."""
        calls = _WithSetUp(target, args, kwargs or {}, setup, teardown)
        if setup is None and (rounds, warmup_rounds, iterations) == (1, 0, 1):
            calls.reset()
            output = self._once(calls.run)
        elif setup or teardown:
            output = self._repeated(Work(run=calls.run, reset=with_garbage_collection(calls.reset)))
        else:
            output = self(target, *args, **(kwargs or {}))
        calls.tear_down()
        return output

    def _repeated(self, work: Work) -> Any:
        """A test that checks the output gets that of a call after the timed ones."""
        calls, outputs = Calls(work, self._backend, None), list[Any]()
        checks = FirstCall(calls, (lambda _: None) if self._is_checked else outputs.append)
        found = self._measured(Repeatable(work, checks, self._request.cold_cache))
        is_timed = self._request.instrument == DEFAULT_INSTRUMENT and found.samples
        self.stats = Stats(found.samples if is_timed else [calls.seconds])
        return outputs[0] if outputs else calls.run()

    def _once(self, run: Target) -> Any:
        if self._request.instrument != DEFAULT_INSTRUMENT:
            raise Skip(f"`pedantic` allows it one call, and {self._request.instrument} needs more")
        outputs = []
        timer = WallTimer(lambda: outputs.append(run()), None, self._backend.synchronize)
        self.stats = Stats(self._measured(SelfMeasured(timer.sample, "wall, one call")).samples)
        return outputs[0]

    def _measured(self, ready: Repeatable | SelfMeasured) -> Measurement:
        if self._is_used:
            raise RuntimeError("a test can use the benchmark fixture only once")
        self._is_used = True
        self.measurement = self._measure(ready)
        return self.measurement


class _WithSetUp:
    """`setup` may return the arguments of the next call, which `teardown` then gets too."""

    def __init__(
        self,
        target: Target,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        setup: Target | None,
        teardown: Target | None,
    ) -> None:
        self._target, self._given = target, (args, kwargs)
        self._setup, self._teardown = setup, teardown
        self._arguments: Any = None

    def reset(self) -> None:
        self.tear_down()
        self._arguments = (self._setup and self._setup()) or self._given
        self._call = _bound(self._target, *self._arguments)

    def run(self) -> Any:
        return self._call()

    def tear_down(self) -> None:
        if self._teardown and self._arguments:
            self._teardown(*self._arguments[0], **self._arguments[1])
        self._arguments = None


def _bound(target: Target, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Target:
    return partial(target, *args, **kwargs) if args or kwargs else target
