"""Measuring a suite in workers, so that whatever a case does costs that case alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from collector.suite import Settings
from collector.tally import Tally
from collector.worker.client import Worker, WorkerDied, WorkerTimedOut
from collector.worker.messages import Assignment, Job, Listing, Measurement
from results_db.errors import UserError
from results_db.names import parse_pairs
from results_db.records import Case, Status


class Runner:
    """Keeps at most one worker alive, and replaces it when need be. Close it when done."""

    def __init__(
        self, assignment: Assignment, settings: Settings, tick: Callable[[], None]
    ) -> None:
        self._assignment, self._settings, self._tick = assignment, settings, tick
        self._worker: Worker | None = None

    def listing(self) -> Listing:
        return self._worker_with(self._assignment.request.threads or 1).listing

    def rounds(self, cases: Sequence[Case], starting: Callable[[Case], None]) -> Iterator[Tally]:
        """Yield a case's tally after each of its rounds. Each round has a fresh process."""
        tallies = sorted(map(Tally, cases), key=lambda tally: _threads(tally.case))
        for _ in range(self._settings.rounds):
            for tally in tallies:
                if not tally.ended:
                    starting(tally.case)
                    job = Job(tally.case, self._settings.budget, tally.plan)
                    tally.rounds.append(self.measure(job))
                    yield tally
            self.close()

    def measure(self, job: Job) -> Measurement:
        try:
            worker = self._worker_with(_threads(job.case))
        except UserError as error:  # it loaded before, so this is the case's bad luck
            return Measurement(Status.ERROR, str(error))
        try:
            return worker.measure(job)
        except WorkerTimedOut:
            self.close()
            return Measurement(Status.TIMEOUT, f"no result after {self._settings.timeout:g} s")
        except WorkerDied as death:
            self.close()
            if worker.jobs_done == 0:
                return Measurement(Status.ERROR, str(death))
            # An earlier case may have corrupted the heap, so only a fresh process can tell.
            again = self.measure(job)
            if again.status is not Status.OK:
                return again
            doubt = (
                f"{job.case.name} passed alone, but after other cases {str(death).splitlines()[0]}"
            )
            return replace(again, warnings=[*again.warnings, doubt])

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _worker_with(self, threads: int) -> Worker:
        if not (self._worker and self._worker.usable and self._worker.threads == threads):
            self.close()
            settings = self._settings
            self._worker = Worker(
                settings.python, self._assignment, threads, settings.timeout, self._tick
            )
        return self._worker


def _threads(case: Case) -> int:
    return int(parse_pairs(case.params).get("threads", 1))
