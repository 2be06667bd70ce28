"""How much of a step in many series at once is the runners' doing, and how much the code's.

The part of a step that lies along the factors fits either: levels and scores can trade it. So
the plainest account is chosen, and the code's where none is plain. Everything here is in units
of each series' own noise.
"""

import math
from typing import NamedTuple

import numpy as np

from results_db.stats.noise import Floats, medians

WINDOW = 60  # runs either side that give a step's size
LARGEST_SWING = math.log(5)  # of any series; beyond it no runner is to blame, even if it fits
_MISFIT = 0.4  # real levels wander by about this much, however many runs are averaged
_CHANGED = 3.0  # standard errors; a series further off has changed, and costs no more than that
_DECISIVE = 16.0  # in squared standard errors: about two changed series
_FAR_BETTER = 0.5  # of the cost: an odd runner fits badly, and any further freedom helps somewhat
_MINORITY = 0.35  # of the series; if more have changed, the rest cannot vouch for the runner
_NEW_SWING = 2.0  # times the widest that the runners have shown; a larger step is not like them
_LOOSE = 1e-3  # a belief that only settles what the series leave open
_FEW_RUNS = 5  # too few to have a mix of kinds
BRIEF = 10  # runs; a streak of odd runners can last so long
_EVERY_KIND = 20  # runs; fewer may lack kinds, or show only one end of each
_CLUSTERED = 0.6  # of the scores' spread; if the two sides match more closely, they do so by kind
_STARTS = np.random.default_rng(0).standard_normal((24, 16))  # fixed, so that verdicts repeat


class Step(NamedTuple):
    sizes: Floats  # for each series, with the scores taken out
    loadings: Floats  # series by factor
    equal: Floats  # what the same loss in every series would look like
    before: Floats  # the scores of earlier runs
    after: Floats  # and of those from the step on
    covariance: Floats  # of a run's scores

    @property
    def runs(self) -> float:
        """The variance of a difference of the two sides' means, over that of one run."""
        return 1 / min(len(self.before), WINDOW) + 1 / min(len(self.after), WINDOW)

    @property
    def error(self) -> float:
        return math.sqrt(_MISFIT**2 + self.runs)


class Account(NamedTuple):
    offset: Floats  # the code's share, to be taken from the later scores
    cost: float
    changed: float  # the share of series that it leaves unexplained
    covariance: Floats  # of the offset
    is_broad: bool = False  # the code has changed what the runners seem to be


def code_share(
    step: Step, may_be_machine: bool = True, is_brief: bool = False, is_first: bool = False
) -> Account:
    """The first of these accounts that holds.

    1. Not nearly all series changed, and the runners are of kinds already seen. Beside a brief
       stretch that is over, any runner will do that is no further off than others have been.
       The first few runs of a history set no level, however many series they move.
    2. All series lost the same, and the runners are of kinds already seen.
    3. The runners changed along the factors, in a way that no simple change of the code mimics.
    4. The runners are alike before and after, so the rest is the code's.
    """
    recent, next_runs = step.before[-WINDOW:], step.after[:WINDOW]
    alike = _translation(recent, next_runs)
    if not len(step.sizes):
        return Account(0 * alike, 0, 0, 0 * step.covariance)
    few, equal = fewest_changes(step), _fit(step, alike, _LOOSE, equal=True)
    swing = next_runs.mean(axis=0) - few.offset - recent.mean(axis=0)
    widest = max(np.linalg.norm(np.ptp(side, axis=0)) for side in (step.before, step.after))
    reach = np.linalg.norm(swing) / (widest + 1e-9)
    is_equal = equal.cost < min(few.cost - _DECISIVE, _FAR_BETTER * few.cost)
    if is_equal and min(len(recent), len(next_runs)) >= _FEW_RUNS:
        # Where runners slow all series nearly alike, the series alone tell little.
        by_equal, by_few = (_mismatch(recent, next_runs - each.offset) for each in (equal, few))
        is_equal = by_equal < by_few
    is_possible = _is_possible(step, swing)
    is_streak = reach < 1 and (
        (is_first and len(step.before) < _FEW_RUNS)
        or (is_brief and is_possible and few.changed <= _MINORITY)
    )
    if not is_equal and (
        is_streak
        or (is_possible and few.changed < 1 - _MINORITY and _are_known(step, few.offset, alike))
    ):
        return few
    if (
        equal.cost < few.cost - _DECISIVE
        and equal.changed <= _MINORITY
        and _is_possible(step, swing + few.offset - equal.offset)
        and _are_known(step, equal.offset, alike)
    ):
        return equal._replace(is_broad=True)
    if not is_possible:
        # That pattern says nothing of how far runners vary, so it is taken out of their spread.
        along = step.covariance @ step.loadings[np.abs(step.loadings @ swing / step.equal).argmax()]
        pattern = np.outer(along, along) / (along @ np.linalg.solve(step.covariance, along))
        step = step._replace(covariance=step.covariance - (1 - _LOOSE) * pattern)
    step = step._replace(covariance=_within_kinds(recent, next_runs - alike, step.covariance))
    code = min((_fit(step, alike, 1, equal=each) for each in (False, True)), key=lambda a: a.cost)
    code = code._replace(is_broad=True)
    is_machine = (
        may_be_machine
        and is_possible
        and few.changed <= _MINORITY / 2
        and few.cost < code.cost - _DECISIVE
        and np.mean(np.abs(step.loadings @ swing) > _CHANGED * step.error) > _MINORITY
        and reach < _NEW_SWING
    )
    if is_machine or code.changed < 1 - _MINORITY:
        return few if is_machine else code
    # Among many changed series a few will agree by chance, so only the runs bear the offset out.
    misfit = 2 * _strangeness(next_runs - code.offset, step.before)
    doubt = min(misfit**2 / np.trace(step.covariance), 1) * step.runs
    return code._replace(covariance=doubt * step.covariance)


def _is_possible(step: Step, swing: Floats) -> bool:
    return bool(np.abs(step.loadings @ swing / step.equal).max() < LARGEST_SWING)


def fewest_changes(step: Step) -> Account:
    """The account that leaves most series unchanged, and the runners alike if that is as good."""
    alike = step.after[:WINDOW].mean(axis=0) - step.before[-WINDOW:].mean(axis=0)
    free, held = _fit(step, alike, _LOOSE), _fit(step, alike, 1)
    return free if free.cost < held.cost - _DECISIVE else held


def _fit(step: Step, alike: Floats, belief: float, equal: bool = False) -> Account:
    """A robust fit of the offset, and with `equal` of one loss for all series beside it.

    `belief`, from 0 to 1, is the weight of the offset `alike`, by which the runners are the same
    on both sides. The cost has many minima, so the fit starts from many places at once.
    """
    count = len(alike)
    design = np.column_stack([step.loadings, *[step.equal] * equal]) / step.error
    sizes = (step.sizes + step.loadings @ alike) / step.error
    spread = step.covariance * step.runs
    precision = 1e-9 * np.eye(count + equal)
    precision[:count, :count] = belief * np.linalg.inv(spread)
    fitted = np.vstack([0 * alike, -alike, _STARTS[:, :count] @ np.linalg.cholesky(spread).T])
    if equal:
        losses = np.median((sizes + fitted @ design[:, :count].T) / design[:, count], axis=1)
        fitted = np.column_stack([fitted, -losses])
    products = (design[:, :, None] * design[:, None, :]).reshape(-1, precision.size)
    for turn in range(8):  # soft weights to find a minimum, then hard ones to take the bias out
        off = np.abs(sizes + fitted @ design.T)
        weights = (1 + (off / _CHANGED) ** 2) ** -2 if turn < 6 else 1e-6 + (off < _CHANGED)
        normal = (weights @ products).reshape(-1, *precision.shape) + precision
        normal += 1e-10 * normal * np.eye(len(precision))  # for series that move exactly alike
        fitted = -np.linalg.solve(normal, (weights * sizes @ design)[..., None])[..., 0]
    off = np.minimum(np.abs(sizes + fitted @ design.T), _CHANGED)
    costs = np.sum(off**2, axis=1) + np.sum(fitted @ precision * fitted, axis=1)
    best = int(costs.argmin())
    changed = np.count_nonzero(off[best] == _CHANGED) / max(len(sizes), 1)
    covariance = np.linalg.inv(normal[best])[:count, :count]
    return Account(alike + fitted[best, :count], float(costs[best]), changed, covariance)


def distances(runs: Floats, others: Floats) -> Floats:
    squares = np.sum(runs**2, axis=1)[:, None] + np.sum(others**2, axis=1) - 2 * runs @ others.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _strangeness(runs: Floats, others: Floats) -> float:
    """How far runs lie from the nearest twentieth of the others, whatever the mix of kinds."""
    rank = len(others) // 20
    return float(np.partition(distances(runs, others), rank)[:, rank].mean())


def _mismatch(before: Floats, after: Floats) -> float:
    """How far the runs of each side lie from the other side's."""
    return _strangeness(after, before) + _strangeness(before, after)


def _translation(before: Floats, after: Floats) -> Floats:
    """The offset that lays the later runs over the earlier: kind on kind, if that is far better."""
    plain = np.median(after, axis=0) - np.median(before, axis=0)
    if min(len(before), len(after)) < _FEW_RUNS:
        return np.asarray(plain)
    commonest = before[np.sort(distances(before, before))[:, len(before) // 4].argmin()]
    offsets = [plain, *(after[:: len(after) // 12 + 1] - commonest)]
    misfits = [_mismatch(before, after - each) for each in offsets]
    misfits[0] *= 0.7  # the best of a dozen is somewhat better by chance
    offset = offsets[int(np.argmin(misfits))]
    if min(len(before), len(after)) >= _EVERY_KIND:
        for _ in range(6):
            offset = offset + medians(_to_nearest(before, after - offset).T)
    return np.asarray(offset)


def _to_nearest(before: Floats, after: Floats) -> Floats:
    """Later minus earlier, for each run and the nearest run of the other side."""
    apart = distances(after, before)
    return np.vstack([after - before[apart.argmin(axis=1)], after[apart.argmin(axis=0)] - before])


def _within_kinds(before: Floats, after: Floats, covariance: Floats) -> Floats:
    """The covariance that is left to an offset once kind lies on kind; else the one given."""
    is_short = min(len(before), len(after)) < _EVERY_KIND
    if is_short or _mismatch(before, after) > _CLUSTERED * math.sqrt(np.trace(covariance)):
        return covariance
    left = _to_nearest(before, after)
    # Some kinds are on one side only. The rest lie nearer their nearest than their kind's middle.
    left = left[np.argsort(np.sum(left**2, axis=1))[: int(0.8 * len(left))]]
    return 4 * (left.T @ left / len(left) + np.eye(len(covariance)))


def reach_of_kinds(runs: Floats) -> float:
    """How far from the nearest of these runs another may lie, and be of a kind that they show.

    That is twice as far as nearly all of them lie from theirs, or as noise would put them.
    """
    gaps = np.sort(np.partition(distances(runs, runs), 1)[:, 1])
    return 2 * max(float(gaps[int(0.95 * (len(gaps) - 1))]), 1.5 * math.sqrt(runs.shape[1]))


def _are_known(step: Step, offset: Floats, alike: Floats) -> bool:
    """Whether, by this offset, the runners on one side are of kinds that the other side has."""
    noise = math.sqrt(len(offset))  # of a run's scores

    def among(runs: Floats, others: Floats, sign: int) -> bool:
        if len(others) < max(_FEW_RUNS, len(runs) / 2):
            return False
        if len(runs) >= _FEW_RUNS:
            own, rival = (_strangeness(runs - sign * each, others) for each in (offset, alike))
            # A new mix of known kinds fits nearly as well as any offset can.
            if own < 1.3 * rival + 0.2 * noise:
                return True
        if len(runs) >= BRIEF:
            return False
        # A streak may be of a rare kind, which only its nearest run shows.
        nearest = distances(runs - sign * offset, others).min(axis=1)
        return bool(np.median(nearest) < reach_of_kinds(others))

    return among(step.after[:WINDOW], step.before, 1) or among(
        step.before[-WINDOW:], step.after, -1
    )
