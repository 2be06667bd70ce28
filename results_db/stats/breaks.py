"""Giving the code its share of the breaks in a suite's history, each at the right run."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.attribution import WINDOW, Account, Step, code_share, distances
from results_db.stats.noise import Floats, medians
from results_db.stats.shared_noise import regress, trust

NEARBY = 3  # runs by which noise can misplace a step
_MEMORY = 300  # runs whose kinds count as known
_BRIEF = 10  # runs; a streak of odd runners can last so long
_TRACE = 0.7  # standard deviations; a smaller share is lost in any series' noise


class Break(NamedTuple):
    start: int  # the first run off the old level
    end: int  # the first at the new one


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

    def lone_scores(self, run: Floats, known: Floats) -> Floats:
        """Of a single run, given as its distances from the levels."""
        typical = np.median(known[-WINDOW:], axis=0)
        step = self.step(run - self.loadings @ typical, known, typical[None])
        return np.asarray(typical - code_share(step).offset)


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
        ramp = np.clip((np.arange(len(scores)) - at.start + 1) / (at.end - at.start + 1), 0, 1)
        scores -= ramp[:, None] * account.offset
        earlier = at.end
        if at.start == at.end and _is_notable(model, account):
            near = slice(max(since + 1, at.start - _BRIEF), min(until - 1, at.start + _BRIEF))
            earlier = _placed(model, scores, near, old, new + model.loadings @ account.offset)
        doubts[earlier] = account.covariance
    return scores, doubts


def _judged(model: Model, step: Step, at: Break, since: int, until: int) -> Account:
    is_over = until < model.z.shape[1]
    is_brief = at.start - since < _BRIEF or (is_over and until - at.end < _BRIEF)
    return code_share(step, not model.new_environment[at.start], is_brief)


def _is_notable(model: Model, account: Account) -> bool:
    return bool(np.abs(model.loadings @ account.offset).max() > _TRACE)


def _worth_judging(model: Model, scores: Floats, breaks: list[Break]) -> list[Break]:
    """Drop the breaks that are the runners' alone, since they cut their neighbours' evidence short.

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
        return _is_notable(model, _judged(model, step_at(*span)[1], *span))

    breaks = list(breaks)
    while True:
        spans = sorted(_spans(breaks, len(scores)), key=lambda span: step_at(*span)[0])
        weakest = next((span[0] for span in spans if not stands(*span)), None)
        if weakest is None:
            return breaks
        breaks.remove(weakest)


def _placed(model: Model, scores: Floats, near: slice, old: Floats, new: Floats) -> int:
    """The run, among `near`, at which the new levels take over. Their scores are fitted anew.

    A run belongs where it fits the factors, and where its runner is like others.
    """
    others = np.vstack([scores[: near.start][-WINDOW:], scores[near.stop : near.stop + 1]])
    fits, costs, count = [], [], scores.shape[1]
    for levels in (old, new):
        seen = np.isfinite(model.z[:, near] + (new - old)[:, None])
        runs, weights = np.where(seen, model.z[:, near] - levels[:, None], 0), seen * 1.0
        for _ in range(3):
            fit = regress(runs, weights, model.loadings)
            weights = seen * trust(runs - model.loadings @ fit.T)
        # The likelihoods of Student's distribution, round the levels and round each other run.
        likeness = (1 + distances(fit, others) ** 2 / (2 * count)) ** -(count / 2 + 1)
        misfit = np.log(weights, where=seen, out=np.zeros_like(weights)).sum(axis=0)
        fits.append(fit)
        costs.append(-5 * misfit - np.log(likeness.mean(axis=1)))
    at = int(np.cumsum([0, *(costs[0] - costs[1])]).argmin())
    scores[near] = np.vstack([fits[0][:at], fits[1][at:]])
    return int(near.start + at)
