"""Readers for the kinds of value in kerneltrend.toml. Each raises ValueError("must be …")."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from results_db.model.errors import UserError, unknown_name

Readers = dict[str, Callable[[Any], Any]]


def read(entries: Mapping[str, Any], readers: Readers, prefix: str) -> dict[str, Any]:
    found = {}
    for key, value in entries.items():
        if key not in readers:
            raise unknown_name("key", prefix + key, [prefix + name for name in readers])
        try:
            found[key] = readers[key](value)
        except ValueError as error:
            raise UserError(f"{prefix}{key} {error}, not {value!r}") from None
    return found


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text in quotes")
    return value


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, value if isinstance(value, list) else [value]))


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a table")
    return value


def count(value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ValueError("must be a whole number from 1")
    return value


def seconds(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < float("inf"):
        raise ValueError("must be a number of seconds above 0")
    return float(value)


def commands(value: Any) -> tuple[tuple[str, ...], ...]:
    """A command line whose steps are joined by `&&`, a list of words, or a list of such lists."""
    if isinstance(value, list):
        steps = value if all(isinstance(step, list) for step in value) else [value]
        if not all(step and all(isinstance(word, str) for word in step) for step in steps):
            raise ValueError("must be a command line, or a list of its words")
        return tuple(map(tuple, steps))
    try:
        words = shlex.split(text(value))
    except ValueError:
        raise ValueError("must be a command line with all its quotes closed") from None
    if {"|", "||", ";", "&", "<", ">", ">>", "2>", "2>&1"}.intersection(words) or words[0] == "cd":
        raise ValueError("runs without a shell, so must be like sh -c '…' to use one")
    split: list[list[str]] = [[]]
    for word in words:
        if word == "&&":
            split.append([])
        else:
            split[-1].append(word)
    return commands(split)


def command(value: Any) -> tuple[str, ...]:
    steps = commands(value)
    if len(steps) != 1:
        raise ValueError("must be one command")
    return steps[0]


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return str(value)

    return read


def pattern(value: Any) -> str:
    try:
        return re.compile(text(value)).pattern
    except re.error as error:
        raise ValueError(f"must be a regular expression ({error})") from None


def grid(value: Any) -> dict[str, list[Any]]:
    axes = {key: each if isinstance(each, list) else [each] for key, each in table(value).items()}
    if not all(
        axis and all(isinstance(x, str | int | float) for x in axis) for axis in axes.values()
    ):
        raise ValueError("must give each parameter a number, a text or a list of them")
    return axes


def parameter_sets(value: Any) -> tuple[dict[str, Any], ...]:
    if (
        not isinstance(value, list)
        or not value
        or any(len(x) > 1 for v in value for x in grid(v).values())
    ):
        raise ValueError("must be a list like [{m = 8, n = 4}, {m = 16, n = 2}]")
    return tuple(value)
