"""The phrases that explanations share."""

import re
from collections.abc import Sequence

from results_db.model.units import SECONDS, format_value

_LONGEST_NAME = 70


def code(name: str) -> str:
    return "`{}`".format(short(name).replace("`", "'"))


def short(name: str) -> str:
    """A long name loses its namespaces, and then its end."""
    if len(name) > _LONGEST_NAME:
        name = re.sub(r"\w+::(?=\w+::|\w+[<,>]|\w+$)", "", name)
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 1]}…"
    return name


def times(count: float) -> str:
    return {1: "once", 2: "twice"}.get(round(count), f"{count:,.0f} times")


def amount(value: float, unit: str) -> str:
    if unit == SECONDS:
        return format_value(value, unit) if value else "0"
    return format_value(round(value), unit)


def from_to(base: float, head: float, unit: str) -> str:
    """The unit once, if both have the same: "67 → 424 µs"."""
    before, after = amount(base, unit), amount(head, unit)
    is_same = before.partition(" ")[2] == after.partition(" ")[2]
    return f"{before.partition(' ')[0] if is_same else before} → {after}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def extent(sizes: tuple[int, int, int]) -> str:
    return "×".join(
        f"{size:,}" for size in sizes[: 3 if sizes[2] > 1 else 2 if sizes[1] > 1 else 1]
    )
