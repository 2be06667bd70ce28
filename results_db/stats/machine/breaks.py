"""Giving the code its share of the breaks in a suite's history, each at the right run."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.machine.attribution import (
    BRIEF,
    LARGEST_SWING,
    WINDOW,
    Account,
    Step,
    code_share,
    distances,
    reach_of_kinds,
)
from results_db.stats.machine.shared_noise import regress, trust
from results_db.stats.noise import Floats, medians

NEARBY = 3  # runs by which noise can misplace a step
_MEMORY = 300  # runs whose kinds count as known
_EQUAL_GAIN = 8.0  # in log likelihood: four standard errors
_TRACE = 0.7  # standard deviations; a smaller share is lost in any series' noise


class Break(NamedTuple):
    start: int  # the first run off the old level
    end: int  # the first at the new one
    margin: int = 0  # a drift goes on so far beyond both, so that there are runs to judge it by


class Model(NamedTuple):
    """A suite's history, in units of each series' own noise."""

    z: Floats  # series by run
    loadings: Floats
    equal: Floats  # the same loss in every series
    covariance: Floats  # of a run's scores
    new_environment: NDArray[np.bool_]  # by run

    def step(self, sizes: Floats, before: Floats, after: Floats) -> Step:
        seen = np.isfinite(sizes)
        own = sizes[seen], self.loadings[seen], self.equal[seen]
        return Step(*own, before[-_MEMORY:], after[:_MEMORY], self.covariance)

    def levels(self, scores: Floats, at: Break, since: int, until: int) -> tuple[Floats, Floats]:
        """Either side of a break, whose neighbours end at `since` and start at `until`."""
        earlier = slice(max(since, at.start - WINDOW), at.start)
        later = slice(at.end, min(until, at.end + WINDOW))
        old, new = (medians(self.z[:, s] - self.loadings @ scores[s].T) for s in (earlier, later))
        return old, new

    def surprise(self, before: Floats, after: Floats) -> float:
        """Chi-squared for the move of the mean scores."""
        move = after.mean(axis=0) - before.mean(axis=0)
        squares = move @ np.linalg.solve(self.covariance, move)
        return float(squares / (1 / len(before) + 1 / len(after)))

    def fit(self, runs: Floats, equal: bool = False) -> tuple[Floats, Floats]:
        """Robust scores for runs given as distances from their levels, and how badly each fits.

        The misfit is minus the log of Student's likelihood. `equal` allows one loss in all series.
        """
        design, seen = np.column_stack([self.loadings, *[self.equal] * equal]), np.isfinite(runs)
        runs, weights = np.where(seen, runs, 0), np.ones(runs.shape)
        for _ in range(5):
            scores = regress(runs, seen * weights, design)
            weights = trust(seen * (runs - design @ scores.T))
        return scores, -5 * np.log(weights).sum(axis=0)

    def are_possible(self, scores: Floats, known: Floats) -> NDArray[np.bool_]:
        """Whether a runner could be so far from the typical one."""
        swings = (scores - np.median(known, axis=0)) @ self.loadings.T / self.equal
        return np.asarray(np.abs(swings).max(axis=1) < LARGEST_SWING)

    def lone_scores(self, runs: Floats, known: Floats) -> Floats:
        """The runners' part of single runs, given as distances from their levels."""
        known = known[-_MEMORY:]
        (scores, misfit), typical = self.fit(runs), np.median(known[-WINDOW:], axis=0)
        # Most runs plainly are a known runner and nothing else, which is quickly seen.
        is_plain = (
            (misfit < np.isfinite(runs).sum(axis=0))
            & (misfit - self.fit(runs, equal=True)[1] < _EQUAL_GAIN)
            & self.are_possible(scores, known)
            & (distances(scores, known).min(axis=1) < reach_of_kinds(known))
        )
        for at in np.flatnonzero(~is_plain):
            step = self.step(runs[:, at] - self.loadings @ typical, known, typical[None])
            scores[at] = typical - code_share(step).offset
        return scores


def _spans(breaks: list[Break], count: int) -> list[tuple[Break, int, int]]:
    starts, ends = [*(at.start for at in breaks), count], [0, *(at.end for at in breaks)]
    return list(zip(breaks, ends, starts[1:], strict=False))


def steps_of(model: Model, scores: Floats, breaks: list[Break]) -> Iterator[tuple[Break, Step]]:
    """Each break's step, by the scores as they stand when its turn comes."""
    for at, since, until in _spans(breaks, len(scores)):
        old, new = model.levels(scores, at, since, until)
        yield at, model.step(new - old, scores[: at.start], scores[at.end : until])


def without_code(
    model: Model, scores: Floats, breaks: list[Break]
) -> tuple[Floats, dict[int, Floats]]:
    """The runners' part of the scores, and by run the covariance of each part taken away."""
    scores, doubts, earlier = scores.copy(), {}, 0
    for at, since, until in _spans(_worth_judging(model, scores, breaks), len(scores)):
        since = min(max(since, earlier), at.start - 1)
        old, new = model.levels(scores, at, since, until)
        step = model.step(new - old, scores[: at.start], scores[at.end : until])
        account = _judged(model, step, at, since, until)
        scores -= _ramp(at, since, until, len(scores))[:, None] * account.offset
        earlier = at.end
        if at.start == at.end and _is_notable(model, account):
            near = slice(max(since + 1, at.start - NEARBY), min(until - 1, at.start + NEARBY))
            # Further off, other commits' steps would make every run fit one side badly.
            close = max(since, near.start - BRIEF), min(until, near.stop + BRIEF)
            earlier = _placed(model, scores[:until], near, *model.levels(scores, at, *close))
        doubts[earlier] = account.covariance
    return scores, doubts


def _ramp(at: Break, since: int, until: int, count: int) -> Floats:
    """The course of a break, rising by one between the stretches that gave its size."""
    ramp = np.interp(np.arange(count), [at.start - at.margin - 1, at.end + at.margin], [0, 1])
    before, after = ramp[since : at.start][-WINDOW:], ramp[at.end : until][:WINDOW]
    return np.asarray(ramp / (np.median(after) - np.median(before)))


def _judged(model: Model, step: Step, at: Break, since: int, until: int) -> Account:
    is_over = until < model.z.shape[1]
    is_brief = at.start - since < BRIEF or (is_over and until - at.end < BRIEF)
    is_new = model.new_environment[max(at.start - NEARBY, 0) : at.end + NEARBY + 1].any()
    return code_share(step, not is_new, is_brief, is_first=not since)


def _is_notable(model: Model, account: Account) -> bool:
    return bool(np.abs(model.loadings @ account.offset).max() > _TRACE)


def _worth_judging(model: Model, scores: Floats, breaks: list[Break]) -> list[Break]:
    """Drop the breaks at which the scores are right, as they cut their neighbours' evidence short.

    The weakest go first, so that a real step is judged when the streaks round it are gone.
    """

    @cache
    def step_at(at: Break, since: int, until: int) -> tuple[float, Step]:
        old, new = model.levels(scores, at, since, until)
        step = model.step(new - old, scores[since : at.start], scores[at.end : until])
        misfit = np.minimum((step.sizes / step.error) ** 2, 9).sum()
        return misfit + model.surprise(step.before[-WINDOW:], step.after[:WINDOW]), step

    @cache
    def stands(*span: Any) -> bool:
        account = _judged(model, step_at(*span)[1], *span)
        return account.is_broad and _is_notable(model, account)

    breaks = list(breaks)
    while True:
        spans = sorted(_spans(breaks, len(scores)), key=lambda span: step_at(*span)[0])
        weakest = next((span[0] for span in spans if not stands(*span)), None)
        if weakest is None:
            return breaks
        breaks.remove(weakest)


def _placed(model: Model, scores: Floats, near: slice, old: Floats, new: Floats) -> int:
    """The run, among `near`, at which the new levels take over. Their scores are fitted anew.

    A run belongs where it fits the factors, and where its runner is like others, both by
    Student's likelihood.
    """
    others = np.vstack([scores[: near.start][-WINDOW:], scores[near.stop :][:WINDOW]])
    fits, costs, count = [], [], scores.shape[1]
    both = np.isfinite(new - old)
    for levels in (old, new):
        fit, misfit = model.fit(model.z[:, near] - np.where(both, levels, np.nan)[:, None])
        likeness = (1 + distances(fit, others) ** 2 / (2 * count)) ** -(count / 2 + 1)
        fits.append(fit)
        likeness[~model.are_possible(fit, others)] = 1e-30
        costs.append(misfit - np.log(likeness.mean(axis=1)))
    at = int(np.cumsum([0, *(costs[0] - costs[1])]).argmin())
    scores[near] = np.vstack([fits[0][:at], fits[1][at:]])
    return int(near.start + at)
