"""Taking the machine's changing speed out of timings, by the references timed beside them.

A kernel's log time is its level, plus any wait for a core, plus its sensitivity times the
machine's slowness: the log of the references' time over their time at full speed.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from results_db.stats.noise import Floats
from results_db.stats.summary import MAD_TO_SIGMA

Indices = NDArray[np.intp]

_FULL_SPEED_QUANTILE = 0.2  # of the rounds' fastest readings; most rounds see full speed briefly
_MOST_SENSITIVE = 1.5
_RIDGE = 0.003  # a machine that has varied by less than about 5% has taught nothing
_LEAST_NOISE = 0.01
_OUTLIER_SIGMAS = 4.7  # Tukey's
_ITERATIONS = 6
_UNTRUSTED_MOVES, _UNTRUSTED_SHARE = 3, 0.1
_UNTYPICAL_SHARE = 0.1


class Rounds(NamedTuple):
    """An entry for each round, by point and then by run. NaN where a round has no references."""

    point: Indices  # in its series
    run: Indices  # rises with each run
    build: Indices  # references compare only within one build of the interpreter
    log_time: Floats
    waiting: Floats  # how much of that was spent waiting for a core
    log_reference: Floats
    log_least: Floats  # of the references in the round
    rise: Floats  # of the log references, from the faster half of the round to the slower
    response: Floats  # of the log samples, between the same halves

    def part(self, which: slice | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[which] for column in self))  # type: ignore[arg-type]


class Correction(NamedTuple):
    """An entry for each point that has references."""

    point: Indices
    value: Floats
    spread: Floats  # between its corrected rounds; NaN if it has only one


def steadied(figures: Floats, point: Indices) -> Floats:
    """A noisy figure of each round that changes only with the code, with most of its noise gone.

    It is the median of the nearest five points, as far as the point's own rounds allow.
    """
    steady, known = figures.copy(), np.isfinite(figures)
    if known.any():
        own, starts = figures[known], _starts(point[known])
        padded = np.pad(_medians(own, point[known]), 2, mode="reflect")
        nearby = np.median(sliding_window_view(padded, 5), axis=1)
        allowed = np.clip(
            nearby, np.minimum.reduceat(own, starts), np.maximum.reduceat(own, starts)
        )
        steady[known] = np.repeat(allowed, np.diff(starts, append=len(own)))
    return steady


def full_speeds(build: Indices, log_least: Floats) -> dict[int, float]:
    """The log time of each build's references on one machine when nothing slows it.

    A new build's typical time would take many runs to learn. This shows in its first.
    """
    known = np.isfinite(log_least)
    return {
        number: float(np.quantile(log_least[known & (build == number)], _FULL_SPEED_QUANTILE))
        for number in np.unique(build[known]).tolist()
    }


def corrected(rounds: Rounds, full_speed: dict[int, float]) -> Correction | None:
    """One series at the machine's typical speed. None if the machine did nothing to it."""
    builds, build = np.unique(rounds.build, return_inverse=True)
    fastest = np.array([full_speed.get(number, np.nan) for number in builds.tolist()])
    slowness = rounds.log_reference - fastest[build]
    known = np.isfinite(slowness)
    if not known.any():
        return None
    machine = rounds.waiting + sensitivity_of(rounds.part(known)) * slowness
    if not machine[known].any():
        return None
    # Points without references stay at the typical speed of their time, so these must too.
    typical = _trimmed_mean(_medians(machine[known], rounds.point[known]))
    log_time = rounds.log_time - np.nan_to_num(machine - typical)
    first_of_run = _starts(rounds.run)
    runs = _medians(np.exp(log_time), rounds.run)
    deviations, counts = _deviations(log_time, rounds.point)
    squares = np.add.reduceat(deviations**2, starts := _starts(rounds.point))
    return Correction(
        rounds.point[starts],
        _medians(runs, rounds.point[first_of_run]),
        np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan)),
    )


def sensitivity_of(rounds: Rounds) -> float:
    """How much of the references' change the kernel shares, from contrasts that span no step."""
    rounds = rounds._replace(log_time=rounds.log_time - rounds.waiting)
    x, _ = _deviations(rounds.log_reference, rounds.run)
    y, _ = _deviations(rounds.log_time, rounds.run)
    across_x, across_y = _between_runs(rounds)
    # A difference has twice the variance of its ends.
    x = np.concatenate([x, rounds.rise / np.sqrt(2), across_x / np.sqrt(2)])
    y = np.concatenate([y, rounds.response / np.sqrt(2), across_y / np.sqrt(2)])
    varied = np.abs(x) > 1e-9
    return _slope(x[varied], y[varied]) if varied.any() else 0.0


def _between_runs(rounds: Rounds) -> tuple[Floats, Floats]:
    """The moves between neighbours, for machines that differ mostly from run to run.

    A move between commits may span a step. That could pass for the machine's doing only where the
    machine moved most, so those moves are left out; elsewhere it is an outlier.
    """
    starts = _starts(rounds.run)
    x = np.diff(_medians(rounds.log_reference, rounds.run))
    y = np.diff(_medians(rounds.log_time, rounds.run))
    kept = np.diff(rounds.build[starts]) == 0
    across = np.flatnonzero(kept & (np.diff(rounds.point[starts]) != 0))
    left_out = max(_UNTRUSTED_MOVES, round(_UNTRUSTED_SHARE * len(across)))
    if len(across) > 2 * left_out:
        across = across[np.argsort(np.abs(x[across]))[-left_out:]]
    kept[across] = False
    return x[kept], y[kept]


def _slope(x: Floats, y: Floats) -> float:
    """Through the origin, deaf to outliers, and near zero where x tells little."""
    ratios = y / x
    order = np.argsort(ratios)
    weights = np.cumsum(np.abs(x[order]))
    slope = float(ratios[order[np.searchsorted(weights, weights[-1] / 2)]])
    for _ in range(_ITERATIONS):
        residuals = y - slope * x
        # Where the machine moves more, the kernel follows it less exactly.
        noise = np.hypot(max(MAD_TO_SIGMA * np.median(np.abs(residuals)), _LEAST_NOISE), 0.1 * x)
        weighted = x * np.maximum(1 - (residuals / (_OUTLIER_SIGMAS * noise)) ** 2, 0) ** 2
        slope = float(weighted @ y / (weighted @ x + 1e-12))
    evidence = float(weighted @ x)
    return min(max(slope * evidence / (evidence + _RIDGE), 0.0), _MOST_SENSITIVE)


def _trimmed_mean(values: Floats) -> float:
    """A median would leap between the two speeds of a machine that has each half of the time."""
    cut = int(_UNTYPICAL_SHARE * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())


def _is_first(group: Indices) -> NDArray[np.bool_]:
    return np.concatenate([[True], group[1:] != group[:-1]])


def _starts(group: Indices) -> Indices:
    return np.flatnonzero(_is_first(group))


def _medians(values: Floats, group: Indices) -> Floats:
    """Of each group. The groups are in rising order."""
    ordered, starts = values[np.lexsort((values, group))], _starts(group)
    ends = np.append(starts[1:], len(values))
    medians: Floats = (ordered[(starts + ends - 1) // 2] + ordered[(starts + ends) // 2]) / 2
    return medians


def _deviations(values: Floats, group: Indices) -> tuple[Floats, Indices]:
    """From each group's mean, and the groups' sizes."""
    starts = _starts(group)
    counts = np.diff(starts, append=len(values))
    return values - np.repeat(np.add.reduceat(values, starts) / counts, counts), counts
