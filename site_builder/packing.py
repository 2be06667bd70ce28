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
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    counts = np.diff(starts, append=len(values))
    return [x for pair in zip(values[starts].tolist(), counts.tolist(), strict=True) for x in pair]


def steps(values: NDArray[np.integer]) -> list[Any]:
    """Runs of the differences, so that 0, 1, 2, … 999 takes four numbers."""
    return runs(np.diff(values, prepend=0))


def exponent_for(values: NDArray[np.float64]) -> int:
    """The power of ten whose whole multiples keep four digits of every value."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return max(-300, math.floor(math.log10(sizes.min())) - _DIGITS + 1) if len(sizes) else 0


def multiples(values: NDArray[np.float64], exponent: NDArray[np.integer] | int) -> list[Any]:
    """Values in units of 10**exponent. Missing ones give 0; their status tells them apart."""
    with np.errstate(over="ignore"):
        whole = np.rint(np.nan_to_num(np.nan_to_num(values) / 10.0**exponent))
    fits = not len(whole) or np.abs(whole).max() < 2**53
    return list((whole.astype(np.int64) if fits else whole).tolist())


def per_mille(spread: NDArray[np.floating]) -> list[int] | None:
    if np.isnan(spread).all():
        return None
    return list(np.rint(np.nan_to_num(spread * 1000, nan=-1).clip(-1, 1e6)).astype(int).tolist())
