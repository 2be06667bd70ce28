"""Which trials one task needs. What they prove is for the verdicts to say."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from collector.workspace.git import Repository
from kerneltrend.commands.bisect.narrowing import narrow
from kerneltrend.commands.bisect.trials import Trial
from kerneltrend.commands.investigate.known_trials import KnownTrials
from kerneltrend.commands.investigate.tasks import Task
from kerneltrend.project.git_history import record_history
from results_db.model.records import Status
from results_db.model.trends import PairedTrial
from results_db.stats.bisection import CAREFUL_ROUNDS
from results_db.stats.differences import FEWEST_TO_BLAME, is_settled
from results_db.verdicts.changes.remeasured import (
    INTERMITTENT,
    is_same_hardware,
    is_substantial,
    lacks,
    reproduces,
    shown_size,
)

_GRADUAL = "it reproduces, but no one commit accounts for it; the change may be gradual"
_ELSEWHERE = "only the hardware that showed it can dismiss it"
_UNSURE = "its ends, measured in turn, neither show it nor clear it"


class Unresolved(Exception):
    """The message says why no culprit can be named."""


class Search(ABC):
    def __init__(
        self, task: Task, trials: KnownTrials, repository: Repository, trunk: Sequence[str]
    ) -> None:
        self._change, self._ends = task.change, task.ends
        self._trials, self._repository, self._trunk = trials, repository, trunk

    @abstractmethod
    def proofs(self, likely: Collection[str]) -> list[Trial]:
        """Each culprit against the commit before it; none if it does not reproduce.

        The `likely` commits are tried first.
        """

    @abstractmethod
    def measured(self, commit: str, against: str) -> Trial:
        """For as many rounds as a proof takes."""

    @abstractmethod
    def is_guilty(self, trial: Trial) -> bool: ...

    @abstractmethod
    def _within(self, line: list[str], ends: Trial) -> list[Trial]:
        """The proofs in a line whose ends show the change."""

    def within_merge(self, proof: Trial) -> Trial:
        """The proof of the commit on its branch. That is the merge's own if the branch is fine."""
        parents = self._repository.describe([proof.commit])[0].parents
        if len(parents) < 2 or proof.against != parents[0]:
            return proof
        fork = self._repository.merge_base(*parents[:2])
        if not fork or fork == parents[1]:
            return proof
        record_history(self._trials.paired.project, [parents[1]])
        if not self.is_guilty(ends := self.measured(parents[1], fork)):
            return proof
        line = [fork, *reversed(self._repository.first_parents(f"{fork}..{parents[1]}"))]
        return next(iter(self._within(line, ends)), proof)

    def _proof(self, line: list[str], low: int, high: int) -> Trial:
        """A branch's first commit need not be a child of the place where it last met the trunk."""
        is_first = high == 1
        parent = self._repository.describe([line[1]])[0].parents[0] if is_first else line[low]
        return self.measured(line[high], parent)

    def _likely_here(self, likely: Collection[str]) -> list[tuple[str, str]]:
        places = range(self._ends.low + 1, self._ends.high + 1)
        return [(self._trunk[x], self._trunk[x - 1]) for x in places if self._trunk[x] in likely]

    def _agreeing(self) -> list[Trial]:
        if not is_same_hardware(self._trials.machine, self._change.series.machine):
            raise Unresolved(_ELSEWHERE)
        return []

    @staticmethod
    def _unusable(ends: Trial) -> Unresolved:
        why = ends.reason
        if ends.status is not None:
            why = f"{ends.commit[:10]} is {ends.status}: {why}"
        elif ends.unbuilt:
            why = f"{ends.commit[:10]}: {why}"
        return Unresolved(f"its ends cannot be compared here: {why}")


class MoveSearch(Search):
    _whole = 0.0  # the size of the change, once its ends have been measured here

    def proofs(self, likely: Collection[str]) -> list[Trial]:
        ends = self._ends
        for commit, parent in self._likely_here(likely):
            proof, whole = self.measured(commit, parent), abs(ends.size)
            if self.is_guilty(proof) and not is_substantial(whole - self._size(proof), whole):
                return [proof]
        for low, high in dict.fromkeys([(ends.low, ends.high), (ends.wide_low, ends.wide_high)]):
            trial = self._across(low, high)
            judged, is_first = self._judged(trial, low, high), (low, high) == (ends.low, ends.high)
            if reproduces(judged, self._change):
                self._whole = self._size(trial)
                if found := self._within(list(self._trunk[low : high + 1]), trial):
                    return found
                raise Unresolved(_GRADUAL)
            if is_first and not lacks(judged, ends):
                raise Unresolved(_UNSURE) if trial.status is Status.OK else self._unusable(trial)
        return self._agreeing()

    def measured(self, commit: str, against: str) -> Trial:
        return self._trials.run(commit, against, self._is_settled)

    def is_guilty(self, trial: Trial) -> bool:
        return is_substantial(self._size(trial), self._whole or abs(self._ends.size))

    def _across(self, low: int, high: int) -> Trial:
        def is_enough(trial: Trial) -> bool:
            judged = self._judged(trial, low, high)
            is_cleared = lacks(judged, self._ends) and self._is_settled(trial)
            return is_cleared or reproduces(judged, self._change)

        return self._trials.run(self._trunk[high], self._trunk[low], is_enough)

    def _within(self, line: list[str], ends: Trial) -> list[Trial]:
        # If a step goes astray, its proof fails, and all are taken again with more rounds.
        for rounds, within in ((1, self._reached_elsewhere(line)), (CAREFUL_ROUNDS, None)):
            low, high = narrow(self._trials, line, ends, rounds, False, within)
            if self.is_guilty(proof := self._proof(line, low, high)):
                break
        else:
            return []
        found = [proof]
        if is_substantial(self._size(ends) - self._size(proof), self._whole or self._size(ends)):
            for side in (line[: low + 1], line[high:]):
                if side[1:] and self.is_guilty(own := self.measured(side[-1], side[0])):
                    found += self._within(side, own)
        return found

    def _reached_elsewhere(self, line: list[str]) -> tuple[int, int] | None:
        """Where a search on other hardware had got to. The proof is always made on one machine."""
        places = {commit: at for at, commit in enumerate(line)}
        low, high = 0, len(line) - 1
        for trials in self._trials.elsewhere(line[0]):
            ends = next((each for each in trials if each.commit == line[-1]), None)
            for each in trials if ends and self.is_guilty(ends) else ():
                at = places.get(each.commit, 0)
                if ends and low < at < high and each.status is Status.OK and each.log_ratios[1:]:
                    is_bad = statistics.median(each.log_ratios) / ends.change > 1 / 2
                    low, high = (low, at) if is_bad else (at, high)
        return low, high

    def _is_settled(self, trial: Trial) -> bool:
        return is_settled(trial.log_ratios, 1, self._change.smallest)

    def _size(self, trial: Trial) -> float:
        return shown_size(self._judged(trial, -1, -1), self._ends, self._change.smallest)

    def _judged(self, trial: Trial, against: int, at: int) -> PairedTrial:
        """As the verdicts will read it."""
        return PairedTrial(
            at,
            against,
            trial.log_ratios,
            self._change.series.metric,
            self._trials.machine,
            trial.status or Status.SKIPPED,
            exact=trial.precision.exact,
            doubtful=bool(trial.reason),
            against_doubtful=trial.against_doubtful,
        )


class FailureSearch(Search):
    def proofs(self, likely: Collection[str]) -> list[Trial]:
        low = self._ends.low
        for commit, parent in self._likely_here(likely):
            # One passing round of the parent would not do for a case that fails now and then.
            works = parent == self._trunk[low] or (
                self.measured(parent, self._trunk[low]).status is Status.OK
            )
            if works and self.is_guilty(proof := self.measured(commit, parent)):
                return [proof]
        for high in dict.fromkeys([self._ends.high, self._ends.wide_high]):
            if self.is_guilty(trial := self.measured(self._trunk[high], self._trunk[low])):
                if found := self._within(list(self._trunk[low : high + 1]), trial):
                    return found
                raise Unresolved(INTERMITTENT)
            if trial.status is not Status.OK:
                raise self._unusable(trial)
        return self._agreeing()

    def measured(self, commit: str, against: str) -> Trial:
        return self._trials.run(commit, against, lambda x: len(x.log_ratios) >= FEWEST_TO_BLAME)

    def is_guilty(self, trial: Trial) -> bool:
        fails = trial.unbuilt if self._change.unbuilt else trial.status == self._change.status
        if fails and trial.log_ratios:
            raise Unresolved(INTERMITTENT)
        return fails

    def _within(self, line: list[str], ends: Trial) -> list[Trial]:
        # A commit counts as working only after several rounds, in case it fails now and then.
        rounds = 1 if self._change.unbuilt else FEWEST_TO_BLAME
        proof = self._proof(line, *narrow(self._trials, line, ends, rounds, False))
        guilty = [each for each in self._trials.done if self.is_guilty(each)]
        return [proof] if proof in guilty else []
