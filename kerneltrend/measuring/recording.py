"""Measuring a loaded suite into the store, saving often so that a kill loses little."""

import shlex
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from collector.backends import backend_class
from collector.engine.rounds import CaseRounds
from collector.engine.runner import Listing
from collector.engine.selection import Request
from collector.importers.results import merged
from collector.observer import Observer
from collector.runners.suite import Suite
from collector.system.host import default_machine_name
from collector.system.versions import allowed_variables, compiler_versions
from collector.workspace.checkout import Checkout
from kerneltrend.integrations.remotes.folder import Folder
from kerneltrend.measuring.busy_marks import BusyMarks
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError
from results_db.model.names import format_pairs
from results_db.model.records import Case, Machine, Result, Run, new_run_id, now
from results_db.run_files.transfer import stored_runs, write_files
from results_db.store.writing import save_progress

# A write takes about a tenth of a second, so results are gathered for a while first.
_SAVE_EVERY_S = 2.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def machine_of(listing: Listing, name: str | None) -> Machine:
    return Machine(name or default_machine_name(listing.processor), listing.processor)


def new_run(suite: Suite, request: Request, listing: Listing, commit: str, name: str | None) -> Run:
    is_built = suite.settings.build or (suite.environment and suite.environment.install)
    compilers = backend_class(request.backend).compilers if is_built else {}
    own = dict(suite.environment.variables if suite.environment else ())
    versions = listing.versions | compiler_versions(compilers) | allowed_variables(own)
    return Run(
        commit,
        machine_of(listing, name),
        format_pairs(versions | suite.parameters),
        started=now(),
        uid=new_run_id(),
        suite=suite.name,
        selection=request.signature(),
        complete=False,
    )


def with_suite_file(run: Run, suite: Suite, checkout: Checkout) -> Run:
    file = suite.file_within(checkout.repository)
    return replace(run, suite_file=file, suite_hash=suite.fingerprint(checkout))


class Recording:
    """One suite in one checkout, on its way into the store."""

    def __init__(
        self, store: Path, suite: Suite, checkout: Checkout, request: Request, observer: Observer
    ) -> None:
        self.suite, self.checkout, self.request = suite, checkout, request
        self.runner = suite.runner(checkout, request, self._tick)
        self._store, self._observer = store, observer
        self._run: Run | None = None
        self._unsaved: dict[Case, CaseRounds] = {}
        self._saved_at = time.monotonic()

    def record(
        self,
        run: Run,
        cases: Sequence[Case],
        progress: Callable[[float], None],
        became_dirty: Callable[[], bool] = lambda: False,
    ) -> None:
        self._run = with_suite_file(run, self.suite, self.checkout)
        measured: dict[Case, CaseRounds] = {}
        rounds = 1 if self.request.metric.exact else self.suite.settings.rounds
        budget, steps_done = self.suite.settings.budget, 0
        marks = BusyMarks(self.request, self._observer)
        try:
            for case_rounds in self.runner.rounds(
                cases, rounds, budget, lambda case: self._observer.doing(case.name)
            ):
                measured[case_rounds.case] = self._unsaved[case_rounds.case] = case_rounds
                self._unsaved |= {each.case: each for each in marks.add(case_rounds)}
                for warning in case_rounds.rounds[-1].warnings:
                    self._observer.warn(warning)
                steps_done += 1 + (rounds - len(case_rounds.rounds) if case_rounds.ended else 0)
                progress(steps_done / (rounds * len(cases)))
                self._tick()
            self._run = replace(self._run, complete=True)
        finally:
            with uninterrupted():
                self._unsaved |= {each.case: each for each in marks.finish()}
                self.runner.close()
                if measured:
                    self._run = replace(self._run, dirty=run.dirty or became_dirty())
                    results = [result for each in measured.values() for result in each.results()]
                    try:
                        self._save(self._run, wait_s=None)
                    except UnavailableError as error:
                        raise set_aside(self._store, self._run, merged(results), error) from error
                    self._observer.stored(self._run, results)

    def _tick(self) -> None:
        self._observer.tick()
        if self._run and self._unsaved and time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            try:
                with uninterrupted():
                    self._save(self._run, wait_s=0)
            except UnavailableError:  # a reader holds the file; measure on, and try again later
                self._saved_at = time.monotonic()

    def _save(self, run: Run, wait_s: float | None) -> None:
        results = [result for each in self._unsaved.values() for result in each.results()]
        save_progress(self._store, run, merged(results), wait_s)
        self._unsaved.clear()
        self._saved_at = time.monotonic()


def set_aside(
    store: Path, run: Run, results: Sequence[Result], error: UnavailableError
) -> UnavailableError:
    """Keep a run that the store cannot take, as run files beside it or in the temporary folder."""
    try:
        with scratch_folder() as scratch:
            spare = scratch / "spare.duckdb"
            save_progress(spare, run, results)
            files = write_files(spare, list(stored_runs(spare)))
    except (OSError, UnavailableError):
        return error
    for folder in (store.parent / "unsaved", scratch.parent / f"kerneltrend-unsaved-{run.uid}"):
        try:
            Folder(folder).add(files)
        except OSError:
            continue
        words = shlex.join([str(folder.absolute()), "--only", "pull", "--db", str(store)])
        return UnavailableError(f"{error}. The run is kept: `kerneltrend sync {words}` stores it")
    return error


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let Ctrl-C wait until a write is done."""
    caught: list[int] = []
    before = {each: signal.signal(each, lambda n, _: caught.append(n)) for each in _STOP_SIGNALS}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if caught:
            signal.raise_signal(caught[0])
