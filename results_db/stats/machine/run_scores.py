"""What the machine did to each run: its scores on the shared factors, free of the code's steps.

1. Fit scores and stepped levels in turn, so that a step in one series stays in that series.
2. Find the breaks: where many series step at once, or the scores themselves do.
3. Give the code its share of each break, and of each run that no later run bears out.
"""

import math
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.machine.attribution import WINDOW, fewest_changes
from results_db.stats.machine.breaks import NEARBY, Break, Model, steps_of, without_code
from results_db.stats.machine.shared_noise import Factors, regress, trust
from results_db.stats.noise import Floats, medians, point_noise, without_spikes
from results_db.stats.steps.detection import above_floor, analyse
from results_db.stats.steps.segments import best_cuts

Marks = NDArray[np.bool_]
# In standard deviations. Large steps are fitted first: until then they leak into other series.
_LARGE, _SMALL = 1.5, 1.2
_PRICE = 3.0  # of a cut, times ln n; a cut too many costs only a little precision
_BROAD = 0.25  # of the series; if fewer step at once, the others hold the scores in place
_APART = 7  # runs between breaks; over fewer, one odd runner would put all later scores out
_LEVEL_RUNS = 15  # that give the level a lone run is held against
_FOR_GOOD = 10  # runs; a few slow runners in a row are no news
_PLAIN = 6.0  # standard errors; runners come in streaks, so it takes more than usual


class RunScores(NamedTuple):
    scores: Floats  # run by factor; zero for the typical runner
    doubts: dict[int, Floats]  # by run: the covariance of the code's share of a break there


def run_scores(
    logs: Floats, factors: Factors, bases: NDArray[np.intp], new_environment: Marks
) -> RunScores:
    """`logs` has the runs of the trend, in order, and then one for each of `bases`.

    Those stand apart, as on a side branch, and `bases` gives the run of the trend that each is
    held against. A step into a new environment is never put down to a new kind of runner.
    """
    count = logs.shape[1] - len(bases)
    z, loadings = logs / factors.noise, factors.loadings / factors.noise
    trend, cuts = z[:, :count], np.zeros((len(z), count), bool)
    scores = _fitted(trend, loadings, cuts, np.zeros((count, loadings.shape[1])), robust=False)
    model = Model(trend, loadings, 1 / factors.noise[:, 0], _covariance(scores), new_environment)

    cuts = _cuts(trend - loadings @ scores.T, _LARGE)
    scores = _fitted(trend, loadings, cuts, scores, robust=True)
    for at, step in steps_of(model, scores, _joined(*_breaks(model, cuts, scores), apart=_APART)):
        scores[at.start :] -= fewest_changes(step).offset

    cuts = _cuts(trend - loadings @ scores.T, _SMALL)
    scores = _fitted(trend, loadings, cuts, scores, robust=True)
    (broad, dragged), shifts = _breaks(model, cuts, scores), _shifts_of(scores)
    breaks = _joined(_equal_steps(model, scores), broad, _drifts(shifts), dragged, shifts)
    scores, doubts = without_code(model, scores, breaks)
    cuts[:, list(doubts)] = True

    def levels_at(base: int) -> Floats:
        recent = slice(max(base + 1 - _LEVEL_RUNS, 0), base + 1)
        stretch = np.cumsum(cuts[:, recent], axis=1)
        own = trend[:, recent] - loadings @ scores[recent].T
        return medians(np.where(stretch == stretch[:, -1:], own, np.nan))

    # The newest run is judged as if it stood apart too.
    levels = np.column_stack([levels_at(base) for base in (count - 2, *bases)])
    scores = np.vstack([scores[:-1], model.lone_scores(z[:, count - 1 :] - levels, scores[:-1])])
    return RunScores(scores - np.median(scores[:count], axis=0), doubts)


def lasting_changes(scores: Floats) -> list[tuple[slice, slice]]:
    """The runs before and after each change of the runners that is plain and has held."""
    changes, variance = _joined(_shifts_of(scores)), np.trace(_covariance(scores))

    def strength(before: slice, after: slice) -> float:
        old, new = scores[before], scores[after]
        if not len(old) or not len(new):
            return 0
        move = np.linalg.norm(new.mean(axis=0) - old.mean(axis=0))
        sigmas = float(move) / math.sqrt(variance * (1 / len(old) + 1 / len(new)))
        return sigmas if min(len(old), len(new)) >= _FOR_GOOD else sigmas / (1 + sigmas)

    while changes:
        starts, ends = [*(c.start for c in changes), len(scores)], [0, *(c.end for c in changes)]
        sides = list(pairwise(map(slice, ends, starts)))
        strengths = [strength(*each) for each in sides]
        if min(strengths) >= _PLAIN:
            return sides
        del changes[int(np.argmin(strengths))]
    return []


def _covariance(scores: Floats) -> Floats:
    """Of a run's scores, from the moves between runs. The largest two may be steps."""
    moves = np.diff(scores, axis=0)
    moves = moves[np.argsort(np.sum(moves**2, axis=1))[:-2]]
    return moves.T @ moves / (2 * len(moves)) + np.eye(scores.shape[1])


def _fitted(z: Floats, loadings: Floats, cuts: Marks, scores: Floats, robust: bool) -> Floats:
    """Scores, by alternating least squares with levels that change only at the cuts."""
    seen = np.isfinite(z)
    z, weights = np.where(seen, z, 0), seen.astype(float)
    starts = np.flatnonzero(cuts | (np.arange(z.shape[1]) == 0))
    lengths = np.diff(starts, append=z.size)
    for _ in range(4):
        own = z - loadings @ scores.T
        sums, counts = (np.add.reduceat(each.ravel(), starts) for each in (own * weights, weights))
        levels = np.repeat(sums / (counts + 1e-12), lengths).reshape(z.shape)
        if robust:
            weights = seen * trust(own - levels)
        scores = regress(z - levels, weights, loadings)
    return scores


def _cuts(own: Floats, least: float) -> Marks:
    """Where each series steps by at least `least`."""
    cuts = np.zeros(own.shape, bool)
    for row, marks in zip(own, cuts, strict=True):
        seen = np.flatnonzero(np.isfinite(row))
        if len(seen) >= 5:
            x = row[seen] - row[seen[0]]
            noise = max(point_noise(x), 0.5)
            z = without_spikes(x / noise, 1.0)
            if found := best_cuts(z, _PRICE * math.log(len(z))):
                marks[seen[above_floor(z, found, noise, lambda *_: least)]] = True
    return cuts


def _breaks(model: Model, cuts: Marks, scores: Floats) -> tuple[list[Break], list[Break]]:
    """Where many series step, and where a few do that may have dragged the scores along."""
    votes, enough = cuts.sum(axis=0), np.maximum(_BROAD * np.isfinite(model.z).sum(axis=0), 2)
    broad, dragged = [], []
    moved = 2 * scores.shape[1] + 6  # chi-squared, about three standard deviations above its mean
    for at in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)].tolist():
        if not votes[at]:
            continue
        if votes[at - 1 : at + 2].sum() >= enough[at]:
            broad.append(Break(at, at))
        elif model.surprise(scores[:at][-WINDOW:], scores[at:-1][:WINDOW]) > moved:
            dragged.append(Break(at, at))
        else:
            continue
        votes[max(at - NEARBY, 0) : at + NEARBY + 1] = 0
    return broad, dragged


def _shifts_of(scores: Floats) -> list[Break]:
    """The steps and drifts of each factor's scores, the main factor's first."""
    # Values that reach zero are judged on a plain scale.
    shifts = [shift for each in scores.T for shift in analyse(each - each.max()).shifts]
    return [Break(shift.start, shift.end) for shift in shifts if shift.confirmed]


def _equal_steps(model: Model, scores: Floats) -> list[Break]:
    """The steps of that blend of the scores which best tells a loss in all series from a runner.

    In any one factor, the runners' own swings hide such a step or blur its place.
    """
    blend = scores @ np.linalg.solve(model.covariance, model.loadings.T @ model.equal)
    return [at for at in _shifts_of(blend[:, None]) if at.start == at.end]


def _drifts(breaks: list[Break]) -> list[Break]:
    margins = [(at, min((at.end - at.start) // 4, WINDOW // 2)) for at in breaks]
    return [Break(at.start + each, at.end - each, each) for at, each in margins if each]


def _joined(*choices: list[Break], apart: int = NEARBY) -> list[Break]:
    """In order. Of those that overlap, the first given stands."""
    breaks: list[Break] = []
    for at in chain(*choices):
        if all(
            max(at.start - b.end, b.start - at.end) > apart + at.margin + b.margin for b in breaks
        ):
            breaks.append(at)
    return sorted(breaks)
