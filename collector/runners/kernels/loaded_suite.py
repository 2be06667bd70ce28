"""A loaded suite on its backend: sets a case up, checks it, and only then times it."""

import gc
import os
import random
import statistics
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from collector.backends import TimerPlan, open_backend
from collector.backends.timers import Call, Timer, TimerUnfit
from collector.engine.api import Context, Skip, Work
from collector.engine.cases import BoundCase, load_kernels, select_cases
from collector.engine.sampling import Samples, collect_samples
from collector.runners.kernels.failures import describe
from collector.runners.kernels.imports import OtherCommit, add_import_paths
from collector.runners.kernels.messages import Assignment, Job, Listing, Measurement
from collector.suites import is_built_in
from collector.system.versions import python_versions
from results_db.model.records import Status


class LoadedSuite:
    def __init__(self, assignment: Assignment) -> None:
        request, repository = assignment.request, Path(assignment.repository)
        file = Path(assignment.file) if assignment.file else None
        self._root, self._build = Path(assignment.root), Path(assignment.build)
        versions = python_versions(repository, on_gpu=request.backend != "cpu")

        # Before anything imports NumPy or CuPy, which may be the very code under test.
        import_paths = [Path(path) for path in assignment.import_paths]
        self._other_commit = None
        if self._root != repository:
            self._other_commit = OtherCommit(self._root, repository, import_paths)
            self._other_commit.install()
        add_import_paths(import_paths, file.parent if file and not is_built_in(file) else None)
        os.chdir(self._root)

        self._backend = open_backend(request.backend, request.device)
        kernels = load_kernels(file) if file else []
        self._cases, known = select_cases(
            assignment.suite, kernels, request, self._backend.parameters(request)
        )
        self._prove_origin()
        versions |= self._backend.versions()
        self.listing = Listing(self._backend.processor(), versions, list(self._cases), known)
        self._held: tuple[Work, Timer] | None = None
        gc.freeze()  # so that collecting after each case need not walk the libraries

    def measure(self, job: Job) -> Measurement:
        """Measure a case, whatever it raises."""
        try:
            return self.measure_or_raise(job)
        except BaseException as error:  # a kernel may even call sys.exit
            return Measurement(Status.ERROR, describe(error, self._root))

    def measure_or_raise(self, job: Job) -> Measurement:
        from collector.engine.checking import WrongOutput

        if job.case not in self._cases:
            return Measurement(Status.ERROR, "the suite lists other cases each time it is loaded")
        try:
            if job.step == "sample":
                return self._sample(job)
            if self._held:
                self.recover()
            return self._measure(self._cases[job.case], job)
        except Skip as skip:
            return Measurement(Status.SKIPPED, str(skip) or "no reason given")
        except WrongOutput as wrong:
            return Measurement(Status.WRONG, str(wrong), checked=True)

    def recover(self) -> bool:
        """Free what the last case held. False if this process is no longer fit to measure."""
        self._held = None
        gc.collect()
        return self._backend.recover()

    def _measure(self, case: BoundCase, job: Job) -> Measurement:
        threads = int(case.params.get("threads", 1))
        context = Context(self._backend, threads, case.params.get("precision", "d"), self._build)
        if job.step == "hold":
            self._filler = _shifted_heap()
        work = case.kernel.set_up(context, **case.arguments())
        if not isinstance(work, Work):
            raise TypeError(f"a kernel must return kt.Work(run=…), not {type(work).__name__}")
        with _thread_limit(threads):
            self._first_call(work, case.params.get("precision"), check=job.plan is None)
            metrics = _metrics(work)
            with without_garbage_collection():
                timer, samples = self._time(work, case.params.get("cache") == "cold", job)
        self._held = (work, timer) if job.step == "hold" else None
        warnings = [] if self._held else self._backend.warnings()  # its partner is no rival
        if samples.throttled:
            warnings.append(f"{job.case.name}: the clock sagged and did not recover")
        return Measurement(
            Status.OK,
            samples=samples.seconds,
            plan=TimerPlan(timer.name, timer.calls),
            checked=work.expect is not None or work.check is not None,
            flops=None if work.flops is None else float(work.flops),
            bytes=None if work.bytes is None else float(work.bytes),
            metrics=metrics,
            telemetry=self._backend.telemetry() | dict(_clock_telemetry(samples)),
            warnings=warnings,
        )

    def _sample(self, job: Job) -> Measurement:
        assert self._held is not None and job.plan is not None
        work, timer = self._held
        if job.plan.timer != timer.name:
            timer = self._backend.timer(timer.run, timer.prepare, job.plan)
        timer.calls = job.plan.calls
        if job.cpu is not None:  # cores differ from moment to moment, so both sides use the same
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {job.cpu})
            os.sched_setaffinity(0, allowed)
        with without_garbage_collection():
            try:
                if timer.calls > 1 and timer.prepare is None:
                    timer.elapsed(1)  # the other side has had the caches
                seconds = timer.sample()
            except TimerUnfit as unfit:
                timer = unfit.fallback
                seconds = timer.sample()
        self._held = (work, timer)
        return Measurement(Status.OK, samples=[seconds], plan=TimerPlan(timer.name, timer.calls))

    def _first_call(self, work: Work, precision: str | None, check: bool) -> None:
        """The call that compiles and loads, and whose output is checked. It is never timed."""
        from collector.engine.checking import snapshot, verify

        expected = None
        if check and work.expect:
            self._settle(work.reset)
            expected = work.expect()
            self._backend.synchronize()
            expected = snapshot(expected)
        self._settle(work.reset)
        output = work.run()
        self._backend.synchronize()
        self._prove_origin()
        if check:
            verify(work, output, expected, precision, self._backend.xp)

    def _settle(self, reset: Call | None) -> None:
        self._backend.synchronize()
        if reset:
            reset()
            self._backend.synchronize()

    def _time(self, work: Work, cold: bool, job: Job) -> tuple[Timer, Samples]:
        def reset_and_flush() -> None:
            self._settle(work.reset)
            self._backend.flush_cache()

        try:
            timer = self._backend.timer(work.run, reset_and_flush if cold else work.reset, job.plan)
            return timer, collect_samples(timer.sample, self._backend.clock_mhz, job.budget_s)
        except TimerUnfit as unfit:
            timer = self._backend.made_ready(unfit.fallback, None)
            return timer, collect_samples(timer.sample, self._backend.clock_mhz, job.budget_s)

    def _prove_origin(self) -> None:
        if self._other_commit:
            self._other_commit.prove()


def _shifted_heap() -> list[bytearray]:
    """Alignment can change a kernel's speed, and follows from trifles such as a path's length.

    Made random, it is noise between processes rather than a bias between two commits.
    """
    chance = random.Random()
    return [bytearray(16 * chance.randrange(1, 1 << bits)) for bits in (6, 6, 8, 8, 10, 12) * 2]


def _metrics(work: Work) -> dict[str, tuple[float, str]]:
    given = (work.metrics() if callable(work.metrics) else work.metrics) or {}
    if "time" in given:
        raise ValueError("`time` is the metric that kerneltrend measures; name yours otherwise")
    pairs = {name: each if isinstance(each, tuple) else (each, "") for name, each in given.items()}
    return {str(name): (float(value), str(unit)) for name, (value, unit) in pairs.items()}


def _clock_telemetry(samples: Samples) -> Iterator[tuple[str, Any]]:
    if samples.clocks_mhz:
        yield "clock_mhz", statistics.median(samples.clocks_mhz)
    if samples.retaken:
        yield "retaken", samples.retaken
    if samples.throttled:
        yield "throttled", True


def _thread_limit(threads: int) -> Any:
    """The parent set the usual variables; this also reaches pools that were resized since."""
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # a configured interpreter need not have it
        return nullcontext()
    return threadpool_limits(threads)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
