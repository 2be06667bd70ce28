"""Trials that go on from all that the store knows, so that none is measured or built twice."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from collector.engine.runner import SuiteNotLoaded
from collector.workspace.checkout import BuildFailed
from collector.workspace.worktrees import without_worktree_paths
from kerneltrend.commands.bisect.trials import IsEnough, Trial, Trials
from kerneltrend.commands.investigate.setups import Setup
from kerneltrend.commands.investigate.tasks import Task
from kerneltrend.commands.investigate.time_limit import TimeIsUp, TimeLimit
from kerneltrend.measuring.paired import LoadedSide
from results_db.model.errors import UnavailableError
from results_db.model.records import Case, Machine, Quantity, Result, Run, Status
from results_db.model.trends import UNBUILT, PairedTrial, Trends
from results_db.verdicts.changes.remeasured import build_of, is_same_hardware
from results_db.verdicts.comparisons.paired import Precision
from results_db.verdicts.terms import Kind


class NotStored(UnavailableError):
    """Unlike a missing tool or device, it stops every task."""


@dataclass(frozen=True)
class Known:
    machine: Machine
    metric: str
    trial: Trial


@dataclass
class Memory:
    """What all of an investigation's tasks share."""

    trials: dict[Case, list[Known]]  # oldest first
    # Why a commit does not build, by suite, environment and commit.
    unbuilt: dict[tuple[object, str], str]
    unbuilt_now: set[tuple[object, str]] = field(default_factory=set)

    @classmethod
    def of(cls, trends: Trends) -> "Memory":
        hashes = [commit.hash for commit in trends.history.commits]
        trials = {
            case: [Known(each.machine, each.metric, _as_trial(each, hashes)) for each in own]
            for case, own in trends.trials.items()
        }
        unbuilt: dict[tuple[object, str], str] = {
            (build_of(case), each.trial.commit): each.trial.reason
            for case, own in trials.items()
            for each in own
            if each.trial.unbuilt
        }
        return cls(trials, unbuilt)


class KnownTrials(Trials):
    """One task's trials on this machine.

    `ends` are commits that the history has results for. If one of them cannot be measured, the
    fault is likely this machine's and may have been mended, so it is tried again.
    """

    def __init__(
        self,
        task: Task,
        case: Case,
        setup: Setup,
        ends: set[str],
        memory: Memory,
        limit: TimeLimit,
        stack: ExitStack,
    ) -> None:
        change, series = task.change, task.change.series
        is_failure = change.kind is Kind.FAILURE
        super().__init__(setup.paired, case, None if is_failure else series.metric, stack)
        self.quantity = Quantity(case, series.metric, series.unit)
        self.machine, self._change, self._ends = setup.machine, change, ends
        self._memory, self._limit = memory, limit

    def elsewhere(self, against: str) -> Iterator[list[Trial]]:
        """For each other kind of hardware, its trials against a commit."""
        own = [each for each in self._known() if each.trial.against == against]
        for machine in dict.fromkeys(each.machine for each in own):
            if not is_same_hardware(machine, self.machine):
                yield [each.trial for each in own if each.machine == machine]

    @contextmanager
    def load(self, commit: str) -> Iterator[LoadedSide]:
        memory, build = self._memory, (build_of(self.case), commit)
        if build in memory.unbuilt and (commit not in self._ends or build in memory.unbuilt_now):
            raise BuildFailed(memory.unbuilt[build])
        with ExitStack() as stack:
            try:
                side = stack.enter_context(self.paired.load(commit))
            except (BuildFailed, SuiteNotLoaded) as failure:
                memory.unbuilt[build] = without_worktree_paths(str(failure))
                memory.unbuilt_now.add(build)
                raise
            yield side

    def _known(self) -> list[Known]:
        own = self._memory.trials.get(self.case, [])
        return [each for each in own if self.metric in (None, each.metric)]

    def _newest(self, commit: str, against: str) -> Trial | None:
        here = (x.trial for x in self._known()[::-1] if is_same_hardware(x.machine, self.machine))
        return next((each for each in here if each[:2] == (commit, against)), None)

    def _recalled(self, commit: str, against: str) -> Trial | None:
        trial, change = self._newest(commit, against), self._change
        if trial is None or trial.status is Status.OK or commit not in self._ends:
            return trial
        return trial if _way(trial) == (UNBUILT if change.unbuilt else change.status) else None

    def _seconds_left(self) -> float:
        return max(self._limit.seconds_left, 1e-9)

    def _measured(
        self, commit: str, against: str, earlier: list[float], is_over: IsEnough
    ) -> Trial:
        self._limit.begin()
        trial = super()._measured(commit, against, earlier, is_over)
        if not is_over(trial):
            raise TimeIsUp
        return trial

    def _store(self, trial: Trial, runs: Sequence[tuple[Run, Sequence[Result]]]) -> None:
        """A second try at an end that fares no better is no news, and neither is a failing base."""
        before = self._newest(trial.commit, trial.against)
        is_same = before and _way(before) == _way(trial)
        if (is_same and trial.status is not Status.OK) or (trial.status is None and runs[1:]):
            return
        try:
            super()._store(trial, runs)
        except UnavailableError as error:
            raise NotStored(str(error)) from error
        known = Known(self.machine, self.quantity.metric, trial)
        self._memory.trials.setdefault(self.case, []).append(known)
        self._limit.has_stored()


def _way(trial: Trial) -> str:
    return UNBUILT if trial.unbuilt else trial.status or Status.SKIPPED


def _as_trial(stored: PairedTrial, hashes: Sequence[str]) -> Trial:
    is_measured = stored.status not in (UNBUILT, Status.SKIPPED)
    return Trial(
        hashes[stored.at],
        hashes[stored.against],
        Status(stored.status) if is_measured else None,
        stored.log_ratios,
        stored.reason,
        Precision(stored.tolerance, stored.exact),
        stored.against_doubtful,
        stored.status == UNBUILT,
    )
