"""What measures a suite in one checkout, be it Python kernels or a program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from collector.backends import TimerPlan
from collector.engine.rounds import Round, Tally
from collector.runners.kernels.messages import Listing
from results_db.model.errors import UserError
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Quantity


class SuiteNotLoaded(UserError):
    """The suite, or the code that it needs, failed before any case could run."""


class Runner(ABC):
    """Close it when done."""

    @abstractmethod
    def listing(self) -> Listing:
        """The selected cases. None of them runs, so the processor may still be unknown."""

    def identified(self) -> Listing:
        """The listing with its processor, even if a case has to run to reveal that."""
        return self.listing()

    @abstractmethod
    def machine_alone(self) -> Listing:
        """What can be said of the machine without any of the project's code."""

    @abstractmethod
    def measure(self, case: Case, budget_s: float, plan: TimerPlan | None) -> Round:
        """One round. Whatever the case does, this returns."""

    def hold(self, case: Case, plan: TimerPlan | None) -> Round:
        """Make a case ready for `sample`. A round with a plan means that a process now holds it."""
        return self.measure(case, 0, plan)

    def sample(self, case: Case, plan: TimerPlan | None, cpu: int | None) -> Round:
        """One more sample of the held case, on that core if it can be arranged."""
        return self.measure(case, 0, plan)

    def quantity_of(self, case: Case) -> Quantity:
        """The series in which a case's failures are stored."""
        return Quantity(case)

    def close(self) -> None:  # noqa: B027  (not every runner keeps a process)
        """End any process; the next measurement starts a fresh one."""

    def rounds(
        self, cases: Sequence[Case], count: int, budget_s: float, starting: Callable[[Case], None]
    ) -> Iterator[Tally]:
        """Yield a case's tally after each of its rounds. Each round has a fresh process."""
        tallies = sorted(map(Tally, cases), key=lambda tally: threads_of(tally.case))
        for _ in range(count):
            for tally in tallies:
                if not tally.ended:
                    starting(tally.case)
                    tally.rounds.append(self.measure(tally.case, budget_s, tally.plan))
                    yield tally
            self.close()


def threads_of(case: Case) -> int:
    threads = parse_pairs(case.params).get("threads", "")
    return int(threads) if threads.isdecimal() else 1
