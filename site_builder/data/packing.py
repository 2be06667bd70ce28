"""Compact forms for columns of numbers; `templates/static/data.js` undoes them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DIGITS = 4  # of a series' smallest value; pages show three


def runs(values: NDArray[Any]) -> list[Any]:
    """value, count, value, count, …"""
    if not len(values):
        return []
    if (values == values[0]).all():
        return [values[0].item(), len(values)]
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    counts = np.append(starts[1:], len(values)) - starts
    return [x for pair in zip(values[starts].tolist(), counts.tolist(), strict=True) for x in pair]


def steps(values: NDArray[np.integer]) -> list[Any]:
    """Runs of the differences, so that 0, 1, 2, … 999 takes four numbers."""
    moves = values.astype(np.int64)
    moves[1:] -= values[:-1]
    return runs(moves)


def exponent_for(values: NDArray[np.float64], exact: bool = False) -> int:
    """The power of ten whose whole multiples keep four digits of every value, or all of a count."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 0
    exponent = max(-300, math.floor(math.log10(sizes.min())) - _DIGITS + 1)
    return min(exponent, 0) if exact and sizes.max() < 2**50 else exponent


def centre_of(values: NDArray[np.float64], exponent: int) -> float:
    """A typical value, in units of 10**exponent; 0 where adding it back would lose digits."""
    known = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        centre = float(np.rint(known[len(known) // 2] / 10.0**exponent)) if len(known) else 0.0
    return centre if abs(centre) < 2**50 else 0.0


def multiples(values: NDArray[np.float64], exponent: Any, centre: Any) -> list[Any]:
    """Distances from the centre, in units of 10**exponent. A missing value gives 0."""
    with np.errstate(over="ignore"):
        whole = np.rint(values / 10.0**exponent - centre)
    if np.abs(whole).max(initial=0) < 2**53:  # false for NaN too
        return list(whole.astype(np.int64).tolist())
    return [int(x) if abs(x) < 2**53 else x for x in np.nan_to_num(whole).tolist()]


def per_mille(spread: NDArray[np.floating]) -> list[int] | None:
    if np.isnan(spread).all():
        return None
    return list(np.rint(np.nan_to_num(spread * 1000, nan=-1).clip(-1, 1e6)).astype(int).tolist())
