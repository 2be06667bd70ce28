"""`bisect`: measuring commits against the good end until one is to blame."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from collector.checkout import BuildFailed, remove_abandoned_worktrees, without_worktree_paths
from collector.git import Repository
from collector.pairing import Pairing
from collector.runner import SuiteNotLoaded
from kerneltrend.workflows.duel import Arena, Contender, results_of
from kerneltrend.workflows.git_history import record_history
from kerneltrend.workflows.recording import machine_of
from results_db.analysis import bisection
from results_db.analysis.differences import FEWEST_TO_BLAME, SMALLEST, from_pairs, is_settled
from results_db.errors import UserError
from results_db.names import format_pairs, parse_pairs
from results_db.queries import stored_trial
from results_db.records import Case, Commit, Purpose, Result, Status
from results_db.store import prepare

_TRIAL_LIMIT_S = 1800.0
_ATTEMPTS = 2


class Trial(NamedTuple):
    """One commit measured against another."""

    commit: str
    against: str
    status: Status | None  # None: a side could not be built, or lacks the case
    log_ratios: list[float]
    reason: str = ""

    @property
    def change(self) -> float:
        """A timeout is far slower than any time; it counts as four times."""
        if self.status is Status.TIMEOUT:
            return math.log(4)
        return max(-50, min(50, from_pairs(self.log_ratios).change)) if self.log_ratios else 0.0


@dataclass
class Bisection:
    case: Case
    conclusion: str = ""
    culprit: Commit | None = None
    suspects: list[Commit] = field(default_factory=list)
    ratio: float | None = None  # of the culprit to its parent
    trials: list[Trial] = field(default_factory=list)


def bisect(
    arena: Arena, case: Case, metric: str | None, good: str, bad: str, fresh: bool
) -> Bisection:
    repository = arena.project.repository
    assert repository is not None
    if good == bad or repository.merge_base(good, bad) != good:
        raise UserError(
            f"the good commit {good[:10]} must be an ancestor of the bad one, {bad[:10]}"
        )
    remove_abandoned_worktrees(repository)
    prepare(arena.project.store)
    record_history(arena.project, [good, bad])
    with ExitStack() as stack:
        search = _Search(arena, repository, Bisection(case), metric, stack, fresh)
        search.between(good, bad)
    return search.outcome


@dataclass
class _Search:
    arena: Arena
    repository: Repository
    outcome: Bisection
    metric: str | None
    stack: ExitStack
    fresh: bool  # ignore the trials of earlier bisections
    _references: dict[str, Contender] = field(default_factory=dict)

    def between(self, good: str, bad: str) -> None:
        ends = self._trial(bad, good, self._is_certain)
        if ends.status is None or ends.status is Status.SKIPPED:
            self.outcome.conclusion = f"The ends cannot be compared: {ends.reason}"
            return
        if not self._differs(ends):
            self.outcome.conclusion = (
                f"Not reproduced: the ends differ by {math.expm1(ends.change):+.1%}, which is "
                "within the noise. No commit is to blame."
            )
            return
        line = [good, *reversed(self.repository.first_parents(f"{good}..{bad}"))]
        for _ in range(_ATTEMPTS):
            low, high = self._narrow(line, ends)
            suspects = self.repository.describe(line[low + 1 : high + 1])
            before = line[low] if len(suspects) > 1 else suspects[0].parents[0]
            proof = (
                ends
                if (line[high], before) == (bad, good)
                else self._trial(line[high], before, self._is_certain)
            )
            if self._differs(proof) and self._explains(proof, ends):
                self._blame(suspects, proof)
                return
            self.fresh = True  # some step went astray, so trust none of them
        self.outcome.suspects = self.repository.describe(line[1:])
        self.outcome.conclusion = (
            "The ends differ, but no one commit accounts for it; the change may be gradual."
        )

    def _narrow(self, line: list[str], ends: Trial) -> tuple[int, int]:
        low, high, skipped = 0, len(line) - 1, set[int]()
        while (at := bisection.next_to_try(low, high, skipped)) is not None:
            self.arena.observer.progress(1 - math.log2(high - low + 1) / math.log2(len(line) + 1))
            trial = self._trial(
                line[at],
                line[0],
                lambda ratios: not self._is_timed(ends) or bisection.is_clear(ratios, ends.change),
            )
            if trial.status is Status.OK and self._is_timed(ends):
                is_bad = bisection.is_past_halfway(trial.log_ratios, ends.change)
            elif trial.status in (Status.OK, ends.status) or (
                trial.status is Status.TIMEOUT and self._is_timed(ends)
            ):
                is_bad = trial.status is not Status.OK
            else:
                skipped.add(at)
                continue
            low, high = (low, at) if is_bad else (at, high)
        return low, high

    def _blame(self, suspects: list[Commit], proof: Trial) -> None:
        outcome = self.outcome
        culprit = suspects[0] if len(suspects) == 1 else None
        if culprit and len(culprit.parents) > 1:
            fork = self.repository.merge_base(*culprit.parents[:2])
            if fork and fork != culprit.parents[1]:
                record_history(self.arena.project, [culprit.parents[1]])
                self.between(fork, culprit.parents[1])
                # Otherwise the branch was fine on its own, and the merge itself did it.
                inner = math.log(outcome.ratio) if outcome.ratio else proof.change
                if outcome.suspects and (inner * proof.change > 0 or not self._is_timed(proof)):
                    return
        outcome.culprit, outcome.suspects = culprit, suspects
        outcome.ratio = math.exp(proof.change) if proof.status is Status.OK else None
        effect = (
            f"changed it by {math.expm1(proof.change):+.1%}"
            if outcome.ratio
            else f"made it {proof.status}"
        )
        outcome.conclusion = (
            f"{culprit.hash[:10]} {effect}, confirmed against its parent."
            if culprit
            else f"One of {len(suspects)} commits {effect}; all but the last could not be measured."
        )

    @staticmethod
    def _is_timed(trial: Trial) -> bool:
        return trial.status in (Status.OK, Status.TIMEOUT)

    def _smallest(self) -> float:
        stated = self.arena.project.config.decisions.smallest(
            self.outcome.case, self.metric or "time"
        )
        return SMALLEST if stated is None else stated

    def _is_certain(self, log_ratios: list[float]) -> bool:
        return is_settled(log_ratios, 1, self._smallest())

    def _differs(self, trial: Trial) -> bool:
        if trial.status is not Status.OK:
            return trial.status is not None and trial.status.failed
        if len(trial.log_ratios) < FEWEST_TO_BLAME:
            return False
        return abs(trial.change) > from_pairs(trial.log_ratios).threshold(1, self._smallest())

    def _explains(self, proof: Trial, ends: Trial) -> bool:
        """A step that is a small part of the whole is one of many, and not the culprit."""
        if not self._is_timed(ends):
            return proof.status is ends.status
        return proof.status is Status.TIMEOUT or proof.change / ends.change > 1 / 3

    def _trial(self, commit: str, against: str, is_enough: Callable[[list[float]], bool]) -> Trial:
        try:
            trial = self._measured(commit, against, is_enough)
        except (BuildFailed, SuiteNotLoaded) as failure:
            trial = Trial(commit, against, None, [], without_worktree_paths(str(failure)))
        self.outcome.trials.append(trial)
        return trial

    def _measured(
        self, commit: str, against: str, is_enough: Callable[[list[float]], bool]
    ) -> Trial:
        arena, case = self.arena, self.outcome.case
        if against not in self._references:
            self._references[against] = self.stack.enter_context(arena.contender(against))
        reference = self._references[against]
        key = f"{arena.request.signature()} {case.name} {self.metric} {against}"
        key += " today's" * arena.todays_suite
        run = replace(arena.run_of(reference, Purpose.BISECT), complete=True)
        machine = machine_of(reference.listing, arena.machine)
        earlier = (
            None
            if self.fresh
            else stored_trial(arena.project.store, commit, machine, run.environment, key)
        )
        if earlier:
            trial = self._as_trial(commit, against, earlier)
            if trial.status is not Status.OK or is_enough(trial.log_ratios):
                return trial

        with arena.contender(commit) as candidate:
            for side in (reference, candidate):
                if case not in side.listing.cases:
                    return Trial(commit, against, None, [], f"{side.commit[:10]} has no such case")
            pairing = Pairing(case)
            arena.fight(
                (reference, candidate),
                [pairing],
                lambda p: is_enough(self._ratios(p)),
                _TRIAL_LIMIT_S,
            )
            own = replace(arena.run_of(candidate, Purpose.BISECT), selection=key, complete=True)
        before, after = (results_of([tally]) for tally in pairing.tallies)
        arena.store(run, before)
        if pairing.tallies[0].ended:
            arena.store(replace(own, selection=None), after)
            return Trial(
                commit,
                against,
                None,
                [],
                f"{against[:10]} is {before[0].status}: {before[0].reason}",
            )
        # The paired ratios go with the result, so that an interrupted bisection can use them.
        ratios = {"log_ratios": " ".join(f"{ratio:.5f}" for ratio in self._ratios(pairing))}
        after[0] = after[0]._replace(
            telemetry=format_pairs(parse_pairs(after[0].telemetry or "") | ratios)
        )
        arena.store(own, after)
        return self._as_trial(commit, against, after[0])

    def _ratios(self, pairing: Pairing) -> list[float]:
        for quantity, ratios in pairing.log_ratios.items():
            if self.metric in (None, quantity.metric):
                return ratios
        if pairing.ended:
            return []
        raise UserError(f"{pairing.case.name} has no metric {self.metric!r}")

    @staticmethod
    def _as_trial(commit: str, against: str, result: Result) -> Trial:
        ratios = parse_pairs(result.telemetry or "").get("log_ratios", "").split()
        return Trial(commit, against, result.status, list(map(float, ratios)), result.reason or "")
