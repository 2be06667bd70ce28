"""Two checkouts of a suite measured against each other, for `compare --run` and `bisect`."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from collector.engine.pairing import Pairing
from collector.engine.rounds import CaseRounds
from collector.engine.runner import Listing, Runner
from collector.engine.selection import Request
from collector.importers.results import merged
from collector.observer import Observer
from collector.runners.suite import Suite
from collector.workspace.checkout import Checkout
from collector.workspace.workspace import Workspace
from kerneltrend.measuring.busy_marks import BusyMarks
from kerneltrend.measuring.recording import new_run, uninterrupted, with_suite_file
from kerneltrend.measuring.renamed import RenamedRunner
from kerneltrend.project import Project
from results_db.model.records import Purpose, Result, Run
from results_db.store.writing import save_progress

MOST_ROUNDS = 40


@dataclass(frozen=True)
class LoadedSide:
    """A suite, built and loaded in one checkout."""

    commit: str
    dirty: bool
    checkout: Checkout
    runner: Runner
    listing: Listing


@dataclass(frozen=True)
class PairedSuite:
    """A suite and all that it takes to measure two commits with it."""

    project: Project
    suite: Suite
    request: Request
    machine: str | None
    workspace: Workspace

    @property
    def observer(self) -> Observer:
        return self.workspace.observer

    @contextmanager
    def load(self, commit: str | None) -> Iterator[LoadedSide]:
        """A commit, or for None the user's own tree. Raises BuildFailed or SuiteNotLoaded."""
        with (
            self.workspace.ready(self.suite, commit) as checkout,
            self.load_in(checkout, commit) as side,
        ):
            yield side

    @contextmanager
    def load_in(self, checkout: Checkout, commit: str | None) -> Iterator[LoadedSide]:
        """The same, where that commit is ready."""
        repository = self.project.repository
        assert repository is not None
        with closing(self.suite.runner(checkout, self.request, self.observer.tick)) as own:
            runner = RenamedRunner(own, self.project.config.decisions)
            dirty = commit is None and self.project.is_dirty()
            yield LoadedSide(
                commit or repository.commit("HEAD"), dirty, checkout, runner, runner.identified()
            )

    def measure_pairs(
        self,
        sides: tuple[LoadedSide, LoadedSide],
        pairings: Sequence[Pairing],
        is_settled: Callable[[Pairing], bool],
        time_limit_s: float,
        progress: Callable[[float], None] = lambda done: None,
    ) -> None:
        """Rounds in fresh processes, of the cases that are still open, while time lasts.

        The first round is always finished, so that every case is at least checked.
        """
        runners, start = (sides[0].runner, sides[1].runner), time.monotonic()
        longest_s = 0.0  # that one case has taken, start-up included
        marks = BusyMarks(self.request, self.observer)
        for turn in range(MOST_ROUNDS):
            still_open = [p for p in pairings if turn == 0 or not (p.ended or is_settled(p))]
            try:
                for pairing in still_open:
                    began = time.monotonic()
                    if turn and began + longest_s > start + time_limit_s:
                        return
                    self.observer.doing(f"round {turn + 1}: {pairing.case.name}")
                    pairing.measure(runners, self.suite.settings.budget / 2, turn)
                    marks.add(*pairing.measured)
                    longest_s = max(longest_s, time.monotonic() - began)
                    for warning in (
                        w
                        for case_rounds in pairing.measured
                        for w in case_rounds.rounds[-1].warnings
                    ):
                        self.observer.warn(warning)
                    progress(min(1, (time.monotonic() - start) / time_limit_s))
            finally:
                marks.finish()
                for runner in runners:
                    runner.close()
            if not still_open:
                return

    def run_of(self, side: LoadedSide, purpose: Purpose) -> Run:
        run = new_run(self.suite, self.request, side.listing, side.commit, self.machine)
        return replace(
            with_suite_file(run, self.suite, side.checkout), purpose=purpose, dirty=side.dirty
        )

    def store(self, run: Run, results: Sequence[Result]) -> None:
        with uninterrupted():
            save_progress(self.project.store, run, results)


def results_of(measured: Sequence[CaseRounds]) -> list[Result]:
    return merged([result for case_rounds in measured for result in case_rounds.results()])
