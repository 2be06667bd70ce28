"""Measuring one case on two sides in turn, so that whatever disturbs one disturbs the other."""

import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from collector.backends import backend_class
from collector.backends.timers import TimerPlan
from collector.engine.rounds import CaseRounds, Round
from collector.engine.runner import Runner, threads_of
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Quantity, Status
from results_db.stats.differences import log_ratio
from results_db.stats.summary import summarise

_FEWEST_PAIRS, _MOST_PAIRS = 12, 200
_MEDIAN_ERROR = 0.005


@dataclass
class Pairing:
    """A case's rounds on both sides, and for each round the log of head over base."""

    case: Case
    plan: TimerPlan | None = None
    log_ratios: dict[Quantity, list[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.measured = (CaseRounds(self.case), CaseRounds(self.case))

    @property
    def ended(self) -> bool:
        return any(case_rounds.ended for case_rounds in self.measured)

    def measure(
        self,
        runners: tuple[Runner, Runner],
        budget_s: float,
        turn: int,
        now: Callable[[], float] = time.perf_counter,
    ) -> None:
        """One round. `turn` counts them: it swaps who goes first, and changes the core."""
        order = (turn % 2, 1 - turn % 2)
        rounds = {side: runners[side].hold(self.case, self.plan) for side in order}
        ratios: list[float] = []
        if rounds[0].plan and rounds[1].plan:
            self.plan = self.plan or _common(self.case, rounds[0].plan, rounds[1].plan)
            ratios = self._interleave(
                runners, rounds, _core(self.case, turn), now() + budget_s, now
            )
        for side, case_rounds in enumerate(self.measured):
            case_rounds.rounds.append(rounds[side])
        base = {result.quantity: result.value for result in rounds[0].results}
        for index, result in enumerate(rounds[1].results):
            if result.value is not None and (before := base.get(result.quantity)) is not None:
                paired = index == 0 and ratios
                ratio = statistics.median(ratios) if paired else log_ratio(result.value, before)
                self.log_ratios.setdefault(result.quantity, []).append(ratio)

    def _interleave(
        self,
        runners: tuple[Runner, Runner],
        rounds: dict[int, Round],
        cpu: int | None,
        deadline: float,
        now: Callable[[], float],
    ) -> list[float]:
        """Sample A B B A A B …, which also cancels a steady drift. Updates `rounds`."""
        samples: tuple[list[float], list[float]] = ([], [])
        ratios: list[float] = []
        while not ratios or (now() < deadline and not _is_enough(ratios)):
            plan = self.plan
            for side in (len(ratios) % 2, 1 - len(ratios) % 2):
                taken = runners[side].sample(self.case, plan, cpu)
                if taken.results[0].status is not Status.OK:
                    rounds[side] = taken
                    return []
                samples[side].extend(taken.results[0].samples)
                self.plan = self.plan if taken.plan == plan else taken.plan
            if self.plan == plan:
                ratios.append(log_ratio(samples[1][-1], samples[0][-1]))
            else:  # one side had to fall back on another timer, so both start again with it
                samples, ratios = ([], []), []
        assert self.plan is not None
        for side, own in enumerate(samples):
            value, spread = summarise([own])
            first, *others = rounds[side].results
            first = first._replace(
                value=value, spread=spread, samples=tuple(own), **self.plan._asdict()
            )
            rounds[side] = Round([first, *others], rounds[side].warnings, self.plan)
        return ratios


def _common(case: Case, one: TimerPlan, other: TimerPlan) -> TimerPlan:
    """A timer that sees all the work of both."""
    names = {one.timer, other.timer}
    if len(names) > 1:
        names = {backend_class(parse_pairs(case.params)["backend"]).timer_for_both(names)}
    return TimerPlan(names.pop(), min(one.calls, other.calls))


def _core(case: Case, turn: int) -> int | None:
    if threads_of(case) > 1 or not hasattr(os, "sched_getaffinity"):
        return None
    cores = sorted(os.sched_getaffinity(0))
    return cores[(os.getpid() + turn) % len(cores)]


def _is_enough(ratios: list[float]) -> bool:
    if len(ratios) < _FEWEST_PAIRS or len(ratios) % 4:
        return False
    low, _, high = statistics.quantiles(ratios)
    return (
        len(ratios) >= _MOST_PAIRS or 0.93 * (high - low) / math.sqrt(len(ratios)) < _MEDIAN_ERROR
    )
