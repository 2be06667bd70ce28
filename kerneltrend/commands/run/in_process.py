"""`run --in-process`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from collector.engine.rounds import CaseRounds, Round
from collector.engine.selection import Request
from collector.observer import Observer
from collector.runners.suite import Suite
from collector.runners.workers.loaded_suite import LoadedSuite
from collector.runners.workers.messages import Job, Step
from collector.runners.workers.speedups import Speedups
from collector.runners.workers.suite import WorkerSuite
from collector.system.processes import thread_variables
from kerneltrend.measuring.empty_selection import reject_empty
from kerneltrend.project import Project
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UserError
from results_db.model.metrics import TIME
from results_db.model.records import Result


def measure_in_process(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Result]:
    """One round without workers, for debuggers and profilers. A kernel's exception propagates."""
    in_python = [suite for suite in suites if isinstance(suite, WorkerSuite)]
    if len(in_python) < len(suites):
        raise UserError("--in-process is for Python suites; give a program to the debugger itself")
    if any(suite.environment for suite in suites):
        raise UserError(
            "--in-process cannot enter an environment; the suite needs environments = []"
        )
    os.environ.update(thread_variables(request.threads or 1))
    results: list[Result] = []
    checkouts = list(map(project.workspace(observer, request.shard).work_tree, suites))
    with scratch_folder() as scratch, chdir(Path.cwd()):
        loaded_suites = [
            LoadedSuite(replace(suite.assignment(checkout, request), scratch=str(scratch)))
            for suite, checkout in zip(in_python, checkouts, strict=True)
        ]
        reject_empty(request, [loaded.listing for loaded in loaded_suites])
        for suite, loaded in zip(suites, loaded_suites, strict=True):
            results += _results(loaded, request, suite.settings.budget)
            loaded.source.close()
    return results


def _results(loaded: LoadedSuite, request: Request, budget_s: float) -> Iterator[Result]:
    prepared, speedups = {""}, Speedups()

    def do(job: Job) -> Round:
        measurement = loaded.measure_or_raise(job)
        loaded.recover()
        speedups.note(job, measurement)
        own = loaded.source.cases[job.case].quantity(job.case, TIME)
        return measurement.as_round(job.quantity(own))

    for case in request.share_of(loaded.listing.cases):
        traits = loaded.source.cases[case]
        if traits.preparation not in prepared:
            loaded.measure_or_raise(Job(case, 0, step=Step.PREPARE))
            prepared.add(traits.preparation)
        found = speedups.added_to(do(Job(case, budget_s)), budget_s, do)
        yield from CaseRounds(case, [found]).results()
