"""What the machine did to each run: its scores on the shared factors, free of the code's steps.

1. Fit scores and stepped levels in turn, so that a step in one series stays in that series.
2. Find the breaks: where many series step at once, or the scores themselves do.
3. Give the code its share of each break, and of each run that no later run bears out.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.attribution import WINDOW, Step, code_share, fewest_changes
from results_db.stats.detection import above_floor, analyse
from results_db.stats.noise import Floats, medians, point_noise, without_spikes
from results_db.stats.segments import best_cuts
from results_db.stats.shared_noise import Factors, regress, trust

_PRICE = 3.0  # of a cut, times ln n; a cut too many costs only a little precision
_STEP_SIZES = (5.0, 2.5, 1.2)
_BROAD = 0.25  # of the series; if fewer step at once, the others hold the scores in place
_NEARBY = 3  # runs by which noise can misplace a step
_FOR_GOOD = 10  # runs; a few slow runners in a row are no news
_MEMORY = 300  # runs whose kinds count as known


class Break(NamedTuple):
    start: int  # the first run off the old level
    end: int  # the first at the new one


class RunScores(NamedTuple):
    scores: Floats  # run by factor; zero for the typical runner
    doubts: list[tuple[int, Floats]]  # breaks whose size is uncertain, and the covariance of it
    

def run_scores(
    logs: Floats, factors: Factors, bases: NDArray[np.intp], new_environment: NDArray[np.bool_]
) -> RunScores:
    """`logs` has the runs of the trend, in order, and then one for each of `bases`.

    Those stand apart, as on a side branch, and `bases` gives the run of the trend that each is
    nearest to. A step into a new environment is never put down to a new kind of runner.
    """
    count = logs.shape[1] - len(bases)
    z, loadings = logs / factors.noise, factors.loadings / factors.noise
    trend, equal = z[:, :count], 1 / factors.noise[:, 0]

    def step_at(at: Break, since: int, until: int) -> Step:
        earlier = slice(max(min(since, at.start - 2), at.start - WINDOW), at.start)
        first = min(at.end, until - 1)
        later = slice(first, min(until, first + WINDOW))
        old, new = (medians(trend[:, s] - loadings @ scores[s].T) for s in (earlier, later))
        seen = np.isfinite(new - old)
        before = scores[max(at.start - _MEMORY, 0) : at.start]
        after = scores[first : min(until, first + _MEMORY)]
        return Step((new - old)[seen], loadings[seen], equal[seen], before, after, covariance)

    def steps(breaks: list[Break]) -> Iterator[tuple[Break, Step]]:
        starts, ends = [*(b.start for b in breaks), count], [0, *(b.end for b in breaks)]
        for at, since, until in zip(breaks, ends, starts[1:], strict=False):
            if at.start >= 2 and len((step := step_at(at, since, until)).sizes):
                yield at, step

    cuts = np.zeros(trend.shape, bool)
    scores, levels = _fitted(trend, loadings, cuts, np.zeros((count, loadings.shape[1])), False)
    covariance = _covariance(scores)
    for least in _STEP_SIZES:
        cuts = _cuts(trend - loadings @ scores.T, least)
        scores, levels = _fitted(trend, loadings, cuts, scores, True)
        breaks = _breaks(cuts, np.isfinite(trend), scores, covariance)
        for at, step in steps(breaks) if least > _STEP_SIZES[-1] else ():
            scores[at.start :] -= fewest_changes(step).offset

    doubts = []
    for at, step in steps(with_steps_of(scores, breaks)):
        account = code_share(step, not new_environment[at.start])
        share = np.clip((np.arange(count) - at.start + 1) / (at.end - at.start + 1), 0, 1)
        scores -= share[:, None] * account.offset
        levels += (loadings @ account.offset)[:, None] * share
        doubts.append((at.start, account.covariance))

    # The newest run is judged as if it stood apart too.
    known = scores[-_MEMORY:-1]
    typical = np.median(known, axis=0)
    lone = []
    for run in (z[:, count - 1 :] - levels[:, [count - 2, *bases]]).T - loadings @ typical:
        seen = np.isfinite(run)
        step = Step(run[seen], loadings[seen], equal[seen], known, typical[None], covariance)
        lone.append(typical - code_share(step).offset)
    scores = np.vstack([scores[:-1], *lone])
    return RunScores(scores - np.median(scores[:count], axis=0), doubts)


def lasting_changes(scores: Floats) -> list[tuple[slice, slice]]:
    """The runs before and after each change of the runners that has held."""
    changes: list[Break] = []
    for at in with_steps_of(scores, []):
        if changes and at.start - changes[-1].end < _FOR_GOOD:
            changes[-1] = Break(changes[-1].start, at.end)
        else:
            changes.append(at)
    starts, ends = [*(at.start for at in changes), len(scores)], [0, *(at.end for at in changes)]
    return [
        (slice(since, at.start), slice(at.end, until))
        for at, since, until in zip(changes, ends, starts[1:], strict=False)
        if min(at.start - since, until - at.end) >= _FOR_GOOD
    ]


def _covariance(scores: Floats) -> Floats:
    """Of a run's scores, from the moves between runs. The largest few may be steps."""
    moves = np.diff(scores, axis=0)
    moves = moves[np.argsort(np.sum(moves**2, axis=1))[:-2]]
    return moves.T @ moves / (2 * len(moves)) + np.eye(scores.shape[1])


def _fitted(
    z: Floats, loadings: Floats, cuts: NDArray[np.bool_], scores: Floats, robust: bool
) -> tuple[Floats, Floats]:
    """Scores, and levels that change only at the cuts, by alternating least squares."""
    seen = np.isfinite(z).astype(float)
    z, weights = np.nan_to_num(z), seen
    starts = np.flatnonzero(cuts | (np.arange(z.shape[1]) == 0))
    lengths = np.diff(starts, append=z.size)
    for _ in range(4):
        own = z - loadings @ scores.T
        sums, counts = (np.add.reduceat(each.ravel(), starts) for each in (own * weights, weights))
        levels = np.repeat(sums / (counts + 1e-12), lengths).reshape(z.shape)
        if robust:
            weights = seen * trust(own - levels)
        scores = regress(z - levels, weights, loadings)
    return scores, levels


def _cuts(own: Floats, least: float) -> NDArray[np.bool_]:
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


def _breaks(
    cuts: NDArray[np.bool_], seen: NDArray[np.bool_], scores: Floats, covariance: Floats
) -> list[Break]:
    """Where many series step, or some do and the scores move too: they may have been dragged."""
    votes, enough = cuts.sum(axis=0), np.maximum(_BROAD * seen.sum(axis=0), 2)
    precision, breaks = np.linalg.inv(covariance), []
    for at in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)].tolist():
        if not votes[at]:
            continue
        before, after = scores[max(at - WINDOW, 0) : at], scores[at : at + WINDOW]
        move = after.mean(axis=0) - before.mean(axis=0)
        surprise = move @ precision @ move / (1 / len(before) + 1 / len(after))
        if votes[at - 1 : at + 2].sum() >= enough[at] or surprise > 2 * len(move) + 6:
            breaks.append(Break(at, at))
            votes[max(at - _NEARBY, 0) : at + _NEARBY + 1] = 0
    return sorted(breaks)


def with_steps_of(scores: Floats, breaks: list[Break]) -> list[Break]:
    """The breaks, and the steps and drifts of the scores that lie clear of them."""
    breaks = list(breaks)
    for column in scores.T:
        for shift in analyse(column - column.max()).shifts:
            clear = all(
                shift.end + _NEARBY < b.start or b.end + _NEARBY < shift.start for b in breaks
            )
            if shift.confirmed and clear:
                breaks.append(Break(shift.start, shift.end))
    return sorted(breaks)
