"""A case that is set up on its device: it is checked, and only then measured."""

import gc
import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from collector.backends.base import Backend
from collector.backends.timers import TimerPlan, TimerUnfit
from collector.engine.api import Work
from collector.engine.references import WithReferences
from collector.engine.rounds import Measurement, Reading
from collector.engine.sampling import Samples, collect_samples
from collector.instruments import further_instruments
from collector.instruments.base import Instrument
from collector.instruments.time import Time
from results_db.model.metrics import TIME
from results_db.model.records import Status


class ReadyCase:
    def __init__(self, work: Work, backend: Backend, cold_cache: bool = False) -> None:
        self._work, self._backend = work, backend
        self._prepare = self._reset_and_flush if cold_cache else work.reset

    def first_call(
        self, precision: str | None, check: bool, before_check: Callable[[], None] = lambda: None
    ) -> None:
        """The call that compiles and loads. It is never timed. Raises WrongOutput."""
        from collector.engine.checking import snapshot, verify  # which imports NumPy

        work, expected = self._work, None
        if check and work.expect:
            self._reset()
            expected = work.expect()
            self._backend.synchronize()
            expected = snapshot(expected)
        self._reset()
        output = work.run()
        self._backend.synchronize()
        before_check()
        if check:
            verify(work, output, expected, precision, self._backend.xp)

    def measure(
        self, name: str, budget_s: float, plan: TimerPlan | None, with_references: bool = False
    ) -> Measurement:
        """One round of every instrument, and the kernel's own metrics."""
        work, backend, readings = self._work, self._backend, self._own_metrics()
        with without_garbage_collection():
            self._time = time = Time(backend, work.run, self._prepare, plan)
            try:
                samples, references = self._sample_time(budget_s, with_references)
            except TimerUnfit as unfit:
                time.fall_back(unfit)
                samples, references = self._sample_time(budget_s, with_references)
            telemetry = backend.telemetry() | dict(_clock_telemetry(samples)) | references
            for kind in further_instruments():
                readings.append(self._read(kind(backend, work.run, self._prepare), budget_s))
        return Measurement(
            Status.OK,
            samples=samples.values,
            plan=time.plan,
            checked=work.expect is not None or work.check is not None,
            flops=None if work.flops is None else float(work.flops),
            bytes=None if work.bytes is None else float(work.bytes),
            readings=readings,
            telemetry=telemetry,
            warnings=[f"{name}: the clock sagged and did not recover"] * samples.throttled,
        )

    def sample_in_turn(self, plan: TimerPlan, core: int | None) -> Measurement:
        """One more time, after `measure`. Cores differ in speed, so both sides use the same."""
        if core is not None:
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)
        with without_garbage_collection():
            seconds = self._time.sample_in_turn(plan)
        return Measurement(Status.OK, samples=[seconds], plan=self._time.plan)

    def _sample_time(
        self, budget_s: float, with_references: bool
    ) -> tuple[Samples, dict[str, str]]:
        if not with_references:
            return collect_samples(self._time.sample, self._backend.clock_mhz, budget_s), {}
        references = WithReferences(self._time.sample, self._time.plan.calls)
        samples = collect_samples(references.sample, self._backend.clock_mhz, budget_s)
        return samples, references.telemetry()

    def _read(self, instrument: Instrument, budget_s: float) -> Reading:
        metric = instrument.metric
        if metric.exact:
            return Reading(metric.name, metric.unit, [instrument.sample()])
        samples = collect_samples(instrument.sample, self._backend.clock_mhz, budget_s)
        return Reading(metric.name, metric.unit, samples.values)

    def _own_metrics(self) -> list[Reading]:
        metrics = self._work.metrics
        given = (metrics() if callable(metrics) else metrics) or {}
        if TIME.name in given:
            raise ValueError("`time` is the metric that kerneltrend measures; name yours otherwise")
        pairs = {name: x if isinstance(x, tuple) else (x, "") for name, x in given.items()}
        return [Reading(str(name), str(unit), [float(x)]) for name, (x, unit) in pairs.items()]

    def _reset(self) -> None:
        self._backend.synchronize()
        if self._work.reset:
            self._work.reset()
            self._backend.synchronize()

    def _reset_and_flush(self) -> None:
        self._reset()
        self._backend.flush_cache()


def _clock_telemetry(samples: Samples) -> Iterator[tuple[str, Any]]:
    if samples.clocks_mhz:
        yield "clock_mhz", statistics.median(samples.clocks_mhz)
    if samples.retaken:
        yield "retaken", samples.retaken
    if samples.throttled:
        yield "throttled", True


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
