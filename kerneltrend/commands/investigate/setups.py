"""How this machine can measure a stored series, if it can."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from collector.backends import DEFAULT_BACKEND, backend_class
from collector.engine.selection import Request
from collector.instruments import DEFAULT_INSTRUMENT, INSTRUMENTS
from collector.runners.suite import Suite
from collector.workspace.workspace import Workspace
from kerneltrend.commands.investigate.time_limit import TimeIsUp
from kerneltrend.commands.locate import suite_of
from kerneltrend.measuring.paired import PairedSuite
from kerneltrend.measuring.recording import machine_of
from kerneltrend.project import Project
from results_db.model.errors import UnavailableError, UserError
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Machine
from results_db.model.trends import Series
from results_db.store.queries import measured_cases
from results_db.verdicts.changes.remeasured import is_same_hardware


class Setup(NamedTuple):
    paired: PairedSuite
    machine: Machine  # this one, by today's names


class Setups:
    def __init__(self, project: Project, workspace: Workspace, machine: str | None) -> None:
        self._project, self._workspace, self._machine = project, workspace, machine
        self._origins = cache(self._stored_origins)
        self._machines: dict[object, Machine | UserError | TimeIsUp] = {}

    def of(self, series: Series, commit: str) -> Setup:
        """Raises UserError with the reason why it cannot. The series has a value at `commit`."""
        suite, request = self._as_measured(series)
        paired = PairedSuite(self._project, suite, request, self._machine, self._workspace)
        key = suite.name, str(suite.parameters), request.backend, request.instrument
        if key not in self._machines:
            try:
                self._machines[key] = self._identified(paired, commit)
            except (UserError, TimeIsUp) as error:
                self._machines[key] = error
        if isinstance(found := self._machines[key], Exception):
            raise found.with_traceback(None)
        here = self._project.config.decisions.machine(found)
        # A job need not be told the name that its results go by.
        if self._machine is None and is_same_hardware(here, series.machine):
            paired = replace(paired, machine=series.machine.name)
            here = here._replace(name=series.machine.name)
        return Setup(paired, here)

    def _as_measured(self, series: Series) -> tuple[Suite, Request]:
        """With the options that it was stored with. An imported one needs a suite of its name."""
        project, case = self._project, series.case
        is_configured = case.suite in project.config.suites
        if origin := self._origins(series.metric).get(case):
            request = replace(Request.from_signature(origin[0], str(project.root)), patterns=[])
            name = case.suite if is_configured or not origin[1] else str(project.root / origin[1])
        elif is_configured:
            backend = parse_pairs(case.params).get("backend", DEFAULT_BACKEND)
            instrument = series.metric if series.metric in INSTRUMENTS else DEFAULT_INSTRUMENT
            request = Request(backend, folder=str(project.root), instrument=instrument)
            name = case.suite
        else:
            raise UserError(
                f"its results were imported, and kerneltrend.toml has no suite {case.suite!r} "
                "to measure it with"
            )
        return suite_of(case, project.suites([name], {})), request

    def _stored_origins(self, metric: str) -> dict[Case, tuple[str, str | None]]:
        stored = measured_cases(self._project.store, metric)
        return {self._project.config.decisions.case(case): each for case, each in stored.items()}

    def _identified(self, paired: PairedSuite, commit: str) -> Machine:
        """Without a build, unless only the program itself can name its device."""
        suite, request = paired.suite, paired.request
        suite.require_tools(request.instrument, request.backend)
        runner = suite.runner(self._workspace.unbuilt(suite), request, paired.observer.tick)
        listing = runner.machine_alone()
        if not listing.processor:
            if not backend_class(request.backend).describe_unopened()[0]:
                raise UnavailableError(f"this machine has no {request.backend} device")
            with paired.load(commit) as side:
                listing = side.listing
        return machine_of(listing, self._machine)
