"""At which sizes a kernel is ahead of its baseline, and where the lead changes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from results_db.model.names import parse_pairs, typed_value
from results_db.model.records import Case
from results_db.model.units import TIMES, format_value
from results_db.stats.differences import SMALLEST

_NO_SIZES = ("threads", "backend", "precision")
_WORDS = {1: "faster than", 0: "level with", -1: "slower than", None: "too noisy to tell from"}
_MOST_NOISE = 0.1  # within which two may be called level


class Speedup(NamedTuple):
    case: Case
    value: float
    spread: float  # as a fraction; 0 if unknown
    is_doubtful: bool

    @property
    def side(self) -> int | None:
        """1 if it is ahead by more than its noise, -1 if behind, 0 if level; None if unknown."""
        lead, noise = math.log(self.value), 2 * math.log1p(self.spread)
        if abs(lead) > max(SMALLEST, noise):
            return 1 if lead > 0 else -1
        return 0 if noise <= _MOST_NOISE else None


class Lead(NamedTuple):
    """The cases of a kernel that differ only in size, against one baseline."""

    label: str  # the parameters that tell it from the kernel's other leads
    size: str  # the parameter; empty if there is none
    points: list[tuple[float, Speedup]]  # by size
    crossings: list[float]  # the sizes at which the lead changes, interpolated
    sentence: str


def leads(baseline: str, speedups: Sequence[Speedup]) -> list[Lead]:
    """Of one kernel on one machine."""
    params = [parse_pairs(each.case.params) for each in speedups]
    keys = dict.fromkeys(key for own in params for key in own)
    varying = [key for key in keys if len({own.get(key) for own in params}) > 1]
    sizes = [k for k in varying if k not in _NO_SIZES and all(_size(p.get(k)) for p in params)]
    size = max(sizes, key=lambda key: len({own[key] for own in params}), default="")
    others = [key for key in varying if key not in sizes]
    # Numbers that grow together, such as a square matrix's two, are one size.
    others += [key for key in sizes if key != size and not _follows(key, [size, *others], params)]
    lines: dict[str, list[tuple[float, Speedup]]] = defaultdict(list)
    for each, own in zip(speedups, params, strict=True):
        label = " ".join(f"{key}={own[key]}" for key in sorted(others) if key in own)
        lines[label].append((_size(own.get(size)), each))
    return [_lead(baseline, label, size, sorted(points)) for label, points in lines.items()]


def _size(text: str | None) -> float:
    value = typed_value(text or "")
    return 0 if isinstance(value, str) else max(0, value)


def _follows(key: str, given: list[str], params: list[dict[str, str]]) -> bool:
    known = {tuple(map(own.get, given)) for own in params}
    return len({(own[key], *map(own.get, given)) for own in params}) == len(known)


def _lead(baseline: str, label: str, size: str, points: list[tuple[float, Speedup]]) -> Lead:
    trusted = [point for point in points if not point[1].is_doubtful]
    decided = [point for point in trusted if point[1].side]
    crossings = [
        _crossing(*pair) for pair in pairwise(decided) if pair[0][1].side != pair[1][1].side
    ]
    runs = [(side, list(own)) for side, own in groupby(trusted, lambda point: point[1].side)]
    said = [
        f"{_WORDS[side]} {'it' if at else baseline}{_span(size, own, at, len(runs))}{_extent(own)}"
        for at, (side, own) in enumerate(runs)
    ]
    if len(crossings) == 1:
        said.append(f"the lead changes near {size}={_spelt(float(f'{crossings[0]:.2g}'))}")
    if doubtful := len(points) - len(trusted):
        said.append(f"{doubtful} doubtful left out" if said else f"doubtful against {baseline}")
    return Lead(label, size, points, crossings, "; ".join(said))


def _crossing(one: tuple[float, Speedup], other: tuple[float, Speedup]) -> float:
    """On a straight line between them, with both axes logarithmic."""
    first, second = math.log(one[1].value), math.log(other[1].value)
    return float(one[0] * (other[0] / one[0]) ** (first / (first - second)))


def _span(size: str, points: list[tuple[float, Speedup]], at: int, count: int) -> str:
    first, last = (f"{size}={_spelt(points[end][0])}" for end in (0, -1))
    if not size:
        return ""
    if first == last:
        return f" at {first}"
    if count > 1 and at in (0, count - 1):
        return f" from {first} on" if at else f" up to {last}"
    return f" from {first} to {_spelt(points[-1][0])}"


def _extent(points: list[tuple[float, Speedup]]) -> str:
    values = sorted(each.value for _, each in points)
    ends = dict.fromkeys(format_value(values[end], TIMES) for end in (0, -1))
    return f" ({' to '.join(ends)})"


def _spelt(size: float) -> str:
    return f"{size:,.0f}" if size == round(size) else f"{size:g}"
