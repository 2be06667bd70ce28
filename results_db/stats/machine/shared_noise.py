"""The noise that the series of one run share, as a few factors.

    log value[series, run] = level[series, run] + loadings[series] · scores[run] + own noise

A run's scores describe its runner. The loadings are learnt from the moves between neighbouring
runs, where a step shows only once. Matrices have a row for each series, and NaN for gaps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.stats.noise import Floats

_MOST_FACTORS = 8
_SERIES_PER_FACTOR = 5  # with fewer, a fit could not tell a changed series from a runner
_KERNELS_PER_FACTOR = 2
_OUTLIER = 3.0  # in standard deviations
_MARGIN = 1.25  # over the largest eigenvalue of independent noise, which real tails exceed
_LEAST_NOISE = 0.5  # of the median series', or the quietest would decide the scores alone
_MOST_LEVERAGE = 0.3  # or a step in one or two series could pass for a runner
_GAIN = 0.95  # of its moves must be left, at most, for a series to be corrected
_LASTING = 3  # runs either side of a move; a runner is rarely the same for so long


class Factors(NamedTuple):
    loadings: Floats  # series by factor; the columns of loadings / noise are orthonormal
    noise: Floats  # each series' own, as a column
    usual: Floats  # the mean of the loadings
    precision: Floats  # of a series' loadings round it


def regress(targets: Floats, weights: Floats, design: Floats) -> Floats:
    """Weighted least squares for every column of `targets`: a row of coefficients each."""
    count = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    normal = (weights.T @ products).reshape(-1, count, count)
    normal += np.diag(1e-6 * np.mean(design**2, axis=0) + 1e-12)  # for columns that are all gaps
    sums = (weights * targets).T @ design
    return np.asarray(np.linalg.solve(normal, sums[..., None])[..., 0], np.float64)


def trust(residuals: Floats) -> Floats:
    """Cauchy weights for residuals in standard deviations."""
    return 1 / (1 + (residuals / _OUTLIER) ** 2)


def learn_factors(logs: Floats, kernels: NDArray[np.intp]) -> Factors | None:
    """Add factors, one at a time, while different kernels have more in common than chance gives.

    What the cases and metrics of one kernel share is no evidence: they share their code too.
    """
    moves = np.diff(logs)
    seen = np.isfinite(moves).astype(float)
    moves = np.nan_to_num(moves)
    noise = _spread(moves, seen, _spread(moves, seen, np.inf))
    seen[:, _lasting(logs, moves / noise**2)] = 0
    most = min(len(logs) // _SERIES_PER_FACTOR, len(set(kernels)) // _KERNELS_PER_FACTOR)
    loadings, residuals, weights = np.empty((len(logs), 0)), moves, seen
    noise = _spread(moves, seen, noise)
    while loadings.shape[1] < min(most, _MOST_FACTORS):
        pattern = _shared_pattern(residuals / noise, seen, kernels)
        if pattern is None:
            break
        loadings, weights = np.hstack([loadings, pattern[:, None] * noise]), seen
        for _ in range(3):
            basis = np.linalg.qr(loadings / noise)[0]
            scores = regress(moves / noise, weights, basis)
            loadings = regress(moves.T, weights.T, scores)
            residuals = moves - loadings @ scores.T
            # A series' own noise is partly fitted away, by its leverage.
            kept = np.sqrt(1 - np.minimum(np.sum(basis**2, axis=1, keepdims=True), 0.8))
            noise = _spread(residuals / kept, seen, noise)
            weights = seen * trust(residuals / noise)
    if not loadings.shape[1]:
        return None
    noise = noise / math.sqrt(2)  # a move has the noise of two points
    for _ in range(5):
        leverage = np.sum(np.linalg.qr(loadings / noise)[0] ** 2, axis=1, keepdims=True)
        noise = noise * np.sqrt(np.maximum(leverage / _MOST_LEVERAGE, 1))
    # Principal axes: the first is the runners' speed, and the others are free of its noise.
    basis = np.linalg.qr(loadings / noise)[0]
    scores = regress(moves / noise, weights, basis)
    loadings = basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1] * noise
    return Factors(
        loadings, noise, loadings.mean(axis=0), np.diag(1 / np.mean(loadings**2, axis=0))
    )


def _spread(residuals: Floats, seen: Floats, about: Floats | float) -> Floats:
    """Each row's standard deviation, with outliers held to a multiple of an earlier estimate."""
    squares = np.minimum(residuals**2, (_OUTLIER * about) ** 2) * seen
    spread = np.sqrt(squares.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))
    return np.asarray(np.maximum(spread, _LEAST_NOISE * np.median(spread) + 1e-9)[:, None])


def _lasting(logs: Floats, directions: Floats) -> NDArray[np.bool_]:
    """The moves along which all runs just after lie well beyond all runs just before.

    They may be a commit's doing, and must not teach what the machine can do.
    """
    count = directions.shape[1]
    padded = np.pad(logs, ((0, 0), (_LASTING - 1, _LASTING - 1)), mode="edge")
    along = np.array(
        [
            np.nansum((padded[:, at : at + count] - logs[:, :-1]) * directions, axis=0)
            for at in range(2 * _LASTING)
        ]
    )
    gap = along[_LASTING:].min(axis=0) - along[:_LASTING].max(axis=0)
    return np.asarray(gap > 0.5 * along[_LASTING])


def _shared_pattern(residuals: Floats, seen: Floats, kernels: NDArray[np.intp]) -> Floats | None:
    """The strongest pattern across kernels, if it is beyond chance without its two largest moves.

    Moves that make a pattern by themselves are struck from `seen`.
    """
    apart = kernels[:, None] != kernels
    for _ in range(4):
        z = np.clip(residuals, -_OUTLIER, _OUTLIER) * seen
        z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-9
        correlations = z @ z.T
        shared = correlations * apart
        strengths, patterns = np.linalg.eigh(shared)
        # Marchenko and Pastur's bound. Neighbouring moves share a point, so three count as two.
        # Cases that move together count as one, with their joint weight.
        alike = np.sum(correlations[~apart] ** 2) / len(z)
        ratio = 1.5 * len(z) / max(int(seen.any(axis=0).sum()), 1)
        chance = _MARGIN * (2 * math.sqrt(ratio * alike) + ratio)
        if strengths[-1] < chance:
            break
        pattern = patterns[:, -1]
        largest = np.argsort((pattern @ z) ** 2)[-2:]
        if pattern @ (shared - z[:, largest] @ z[:, largest].T * apart) @ pattern > chance:
            return pattern
        seen[:, largest] = 0
    return None


def own_loadings(logs: Floats, scores: Floats, factors: Factors) -> Floats | None:
    """One series' loadings, or None if they would hardly make it quieter.

    `scores` has a column for each of `logs`, which have no gaps.
    A short series leans on the loadings that are usual among `factors`.
    """
    moves, design = logs[1:] - logs[:-1], scores[:, 1:] - scores[:, :-1]
    loadings, prior = factors.usual, factors.precision @ factors.usual
    # The usual loadings only begin the fit. Weights from it then keep steps and spikes out.
    off = np.abs(moves - loadings @ design)
    for _ in range(2):
        variance = math.pi / 2 * (float(off.sum()) / len(moves)) ** 2 + 1e-18
        weighted = design * (1 / (variance + off**2 / _OUTLIER**2))
        normal = weighted @ design.T + factors.precision
        loadings = np.linalg.solve(normal, weighted @ moves + prior)
        off = np.abs(moves - loadings @ design)
    # Any loadings fit a short series somewhat.
    chance = math.sqrt(max(1 - 1.5 * len(loadings) / len(moves), 0.25))
    return loadings if off.sum() < _GAIN * chance * np.abs(moves).sum() else None
