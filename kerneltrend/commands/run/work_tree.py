"""Measuring the user's own tree as it stands."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from collector.engine.rounds import CaseRounds
from collector.engine.selection import Request
from collector.observer import Observer
from collector.runners.kernels.loaded_suite import LoadedSuite
from collector.runners.kernels.messages import Job
from collector.runners.kernels.runner import as_round
from collector.runners.kernels.suite import PythonSuite
from collector.runners.suite import Suite
from collector.system.processes import thread_variables
from collector.workspace.checkout import remove_abandoned_worktrees
from kerneltrend.measuring.listing import build_in_place, reject_empty
from kerneltrend.measuring.recording import Recording, new_run
from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.model.errors import UserError
from results_db.model.records import Result, now
from results_db.store.writing import prepare


def measure_here(
    project: Project,
    suites: Sequence[Suite],
    request: Request,
    machine: str | None,
    observer: Observer,
) -> None:
    head = project.repository.head() if project.repository else None
    dirty = project.is_dirty()

    def became_dirty() -> bool:
        """Each round loads the code anew, so an edit or a checkout during the run taints it."""
        return bool(
            project.repository and (project.repository.head() != head or project.is_dirty())
        )

    with ExitStack() as stack:
        recordings, listings = [], []
        for suite, checkout in zip(
            suites, build_in_place(project, suites, request, observer), strict=True
        ):
            recordings.append(Recording(project.store, suite, checkout, request, observer))
            runner = stack.enter_context(closing(recordings[-1].runner))
            listings.append(runner.listing())
            if len(suites) > 1:  # an idle worker would hold GPU memory
                runner.close()
        reject_empty(request, listings)

        prepare(project.store)
        commit = head or f"{now():%Y-%m-%dT%H:%M:%SZ}"
        if head is None:
            observer.warn(f"no git commit here, so the results are filed under the time, {commit}")
        else:
            record_history(project, [head])
        if project.repository:
            remove_abandoned_worktrees(project.repository)
        total, done = sum(len(request.share_of(listing.cases)) for listing in listings), 0
        if not total:
            observer.warn(f"no case falls to shard {request.shard}/{request.shards}")
        for recording, listing in zip(recordings, listings, strict=True):
            if cases := request.share_of(listing.cases):
                identified = recording.runner.identified()
                run = new_run(recording.suite, request, identified, commit, machine)
                share = partial(report_share, observer, done / total, len(cases) / total)
                recording.record(replace(run, dirty=dirty), cases, share, became_dirty)
                done += len(cases)


def report_share(observer: Observer, before: float, share: float, fraction: float) -> None:
    observer.progress(before + share * fraction)


def measure_in_process(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Result]:
    """One round without workers, for debuggers and profilers. A kernel's exception propagates."""
    in_python = [suite for suite in suites if isinstance(suite, PythonSuite)]
    if len(in_python) < len(suites):
        raise UserError("--in-process is for Python suites; give a program to the debugger itself")
    os.environ.update(thread_variables(request.threads or 1))
    results: list[Result] = []
    checkouts = build_in_place(project, suites, request, observer)
    with chdir(Path.cwd()):
        benches = [
            LoadedSuite(s.assignment(c, request)) for s, c in zip(in_python, checkouts, strict=True)
        ]
        reject_empty(request, [bench.listing for bench in benches])
        for suite, bench in zip(suites, benches, strict=True):
            for case in request.share_of(bench.listing.cases):
                measurement = bench.measure_or_raise(Job(case, suite.settings.budget))
                results += CaseRounds(case, [as_round(case, measurement)]).results()
                bench.recover()
    return results
