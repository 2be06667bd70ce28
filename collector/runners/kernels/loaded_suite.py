"""A loaded suite on its backend, which sets its cases up and has them measured."""

import gc
import os
import random
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from collector.backends import backend_class, open_backend
from collector.engine.api import Context, Skip, Work, gave_arrays
from collector.engine.cases import BoundCase, select_cases
from collector.engine.ready_case import ReadyCase
from collector.engine.rounds import Measurement
from collector.engine.runner import Listing, threads_of
from collector.instruments import instrument_class
from collector.instruments.base import Clock
from collector.runners.kernels.failures import describe
from collector.runners.kernels.fingerprints import Fingerprints
from collector.runners.kernels.imports import OtherCommit, add_import_paths
from collector.runners.kernels.messages import Assignment, Job, Step
from collector.runners.kernels.package_use import PackageUse, Unused
from collector.runners.kernels.suite_file import load_kernels
from collector.suites import is_built_in
from collector.system.own_process import children_cpu_seconds
from collector.system.versions import python_versions
from results_db.model.records import Case, Status

if TYPE_CHECKING:  # the checks import NumPy, which may be the code under test
    from collector.engine.checks.case_checks import CaseChecks


class _Held(NamedTuple):
    ready: ReadyCase
    checks: "CaseChecks"
    measurement: Measurement


class LoadedSuite:
    def __init__(self, assignment: Assignment) -> None:
        request, repository = assignment.request, Path(assignment.repository)
        file = Path(assignment.file) if assignment.file else None
        self._root, self._build = Path(assignment.root), Path(assignment.build)
        versions = python_versions(repository, backend_class(request.backend).libraries)

        # Before anything imports NumPy or CuPy, which may be the very code under test.
        import_paths = [Path(path) for path in assignment.import_paths]
        self._other_commit = None
        if self._root != repository:
            self._other_commit = OtherCommit(self._root, repository, import_paths)
            self._other_commit.install()
        add_import_paths(import_paths, file.parent if file and not is_built_in(file) else None)
        os.chdir(self._root)

        self._backend = open_backend(request.backend, request.device)
        self._instrument = instrument_class(request.instrument)
        self._instrument.start(self._backend)
        if assignment.profiler:
            assignment.profiler.start(self._backend)
        self._profiler = assignment.profiler
        self._own_metrics, self._strict = request.own_metrics, assignment.strict
        shared = self._backend.parameters(request.threads or 1)
        shared |= self._backend.cache_parameters(request.cold_cache)
        built_in = file is None or is_built_in(file)
        self._packages = PackageUse(versions, needs_numpy=built_in or self._backend.is_gpu)
        with self._packages.loading_suite():
            kernels = load_kernels(file) if file else []
            self._cases, known = select_cases(assignment.suite, kernels, request, shared)
        self._fingerprints = Fingerprints(file) if file and not built_in else None
        self._prove_origin()
        versions |= self._backend.versions()
        self.listing = Listing(self._backend.processor(), versions, list(self._cases), known)
        self._held: _Held | None = None
        self.unused: Unused | None = None  # by the last job's case, if that job tells
        gc.freeze()  # so that collecting after each case need not walk the libraries

    def fingerprint(self, case: Case) -> str | None:
        if self._fingerprints and (bound := self._cases.get(case)):
            with suppress(Exception):  # code that we cannot follow is still to be measured
                return self._fingerprints.of(bound.kernel.set_up, bound.arguments())
        return None

    def measure(self, job: Job) -> Measurement:
        """Measure a case, whatever it raises."""
        try:
            return self.measure_or_raise(job)
        except BaseException as error:  # a kernel may even call sys.exit
            return Measurement(Status.ERROR, describe(error, self._root))

    def measure_or_raise(self, job: Job) -> Measurement:
        from collector.engine.checks.outputs import WrongOutput

        self.unused = None
        if job.case not in self._cases:
            return Measurement(Status.ERROR, "the suite lists other cases each time it is loaded")
        try:
            if job.step is Step.SAMPLE:
                assert self._held and job.plan
                return self._held.ready.sample_in_turn(job.plan, job.cpu)
            if job.step is Step.RELEASE:
                assert self._held
                with _thread_limit(threads_of(job.case)):
                    checked = self._checked(self._held.checks, self._held.measurement)
                return Measurement(checked.status, checked.reason, checked=checked.checked)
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
        from collector.engine.checks.calls import Calls
        from collector.engine.checks.case_checks import CaseChecks

        threads = int(case.params.get("threads", 1))
        context = Context(self._backend, threads, case.params.get("precision", "d"), self._build)
        if job.step is Step.HOLD:
            self._padding = _shifted_heap()
        self._packages.start_case()
        with self._packages.watching_imports():
            work = case.kernel.set_up(context, **case.arguments())
        if not isinstance(work, Work):
            raise TypeError(f"a kernel must return kt.Work(run=…), not {type(work).__name__}")
        is_cold = case.params.get("cache") == "cold"
        ready = ReadyCase(work, self._backend, self._instrument, is_cold)
        calls = Calls(work, self._backend, case.params.get("precision"))
        checks = CaseChecks(calls, is_first_round=job.plan is None)
        with _thread_limit(threads):
            with self._packages.watching_imports():
                checks.before_samples(self._prove_origin)
            programs_s, measurement = children_cpu_seconds(), Measurement(Status.OK)
            if job.step is Step.PROFILE:
                assert self._profiler
                ready.profile(self._profiler)
                return measurement
            if job.step is not Step.CALL:
                with_references = job.step is Step.ROUND and not self._backend.is_gpu
                measurement = ready.measure(
                    job.case.name, job.budget_s, job.plan, with_references, self._own_metrics
                )
            if job.step is Step.ROUND:
                measurement = self._checked(checks, measurement)
        if job.plan is None and job.step is not Step.HOLD:
            if gave_arrays(context):
                self._packages.note_numpy()
            self.unused = self._packages.unused(ran_programs=children_cpu_seconds() > programs_s)
        if job.step is Step.HOLD:  # the other side shares the device, and is no reason to warn
            self._held = _Held(ready, checks, measurement)
        elif issubclass(self._instrument, Clock) and (rivals := self._backend.warnings()):
            measurement.warnings[:0] = rivals
            measurement.telemetry["busy"] = True
        return measurement

    def _checked(self, checks: "CaseChecks", measurement: Measurement) -> Measurement:
        measurement = checks.after_samples(measurement)
        if measurement.reason and self._strict:
            return Measurement(Status.WRONG, f"{measurement.reason} (strict = true)", checked=False)
        return measurement

    def _prove_origin(self) -> None:
        if self._other_commit:
            self._other_commit.prove()


def _shifted_heap() -> list[bytearray]:
    """Alignment can change a kernel's speed, and follows from trifles such as a path's length.

    Made random, it is noise between processes rather than a bias between two commits.
    """
    chance = random.Random()
    return [bytearray(16 * chance.randrange(1, 1 << bits)) for bits in (6, 6, 8, 8, 10, 12) * 2]


def _thread_limit(threads: int) -> Any:
    """The parent set the usual variables; this also reaches pools that were resized since."""
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # a configured interpreter need not have it
        return nullcontext()
    return threadpool_limits(threads)
