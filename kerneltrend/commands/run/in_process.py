"""`run --in-process`."""

import os
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from collector.engine.rounds import CaseRounds
from collector.engine.selection import Request
from collector.observer import Observer
from collector.runners.kernels.loaded_suite import LoadedSuite
from collector.runners.kernels.messages import Job
from collector.runners.kernels.suite import PythonSuite
from collector.runners.suite import Suite
from collector.system.processes import thread_variables
from kerneltrend.measuring.empty_selection import reject_empty
from kerneltrend.project import Project
from results_db.model.errors import UserError
from results_db.model.records import Quantity, Result


def measure_in_process(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Result]:
    """One round without workers, for debuggers and profilers. A kernel's exception propagates."""
    in_python = [suite for suite in suites if isinstance(suite, PythonSuite)]
    if len(in_python) < len(suites):
        raise UserError("--in-process is for Python suites; give a program to the debugger itself")
    os.environ.update(thread_variables(request.threads or 1))
    results: list[Result] = []
    checkouts = list(map(project.workspace(observer, request.shard).work_tree, suites))
    with chdir(Path.cwd()):
        loaded_suites = [
            LoadedSuite(s.assignment(c, request)) for s, c in zip(in_python, checkouts, strict=True)
        ]
        reject_empty(request, [loaded.listing for loaded in loaded_suites])
        for suite, loaded in zip(suites, loaded_suites, strict=True):
            for case in request.share_of(loaded.listing.cases):
                measurement = loaded.measure_or_raise(Job(case, suite.settings.budget))
                results += CaseRounds(case, [measurement.as_round(Quantity(case))]).results()
                loaded.recover()
    return results
