"""Readers that check the values of kerneltrend.toml and of JSON that users hand us.

A reader returns the value as we use it, or raises ValueError("must be …").
"""

import re
import shlex
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from results_db.model.errors import UserError, unknown_name

Reader = Callable[[Any], Any]
Readers = dict[str, Reader]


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


def reader(kind: Any, expected: str, **limits: Any) -> Reader:
    """A reader for a type and msgspec's limits on it. `expected` describes both to the user."""
    limited: Any = Annotated[kind, Meta(**limits)]

    def convert(value: Any) -> Any:
        try:
            return msgspec.convert(value, limited)
        except msgspec.ValidationError:
            raise ValueError(f"must be {expected}") from None

    return convert


def one_of(*choices: str) -> Reader:
    return reader(Literal[choices], f"one of {', '.join(choices)}")


Text = Annotated[str, Meta(pattern=r"\S")]
text = reader(Text, "text in quotes")
table = reader(dict, "a table")
count = reader(int, "a whole number from 1", ge=1)
seconds = reader(float, "a number of seconds above 0", gt=0, le=1e308)
_Scalar = str | bool | int | float
_steps = reader(
    tuple[Annotated[tuple[str, ...], Meta(min_length=1)], ...],
    "a command line, or a list of its words",
)
_axes = reader(
    dict[str, _Scalar | Annotated[list[_Scalar], Meta(min_length=1)]],
    "a table that gives each parameter a number, a text or a list of them",
)
parameter_sets = reader(
    tuple[dict[str, _Scalar | Annotated[list[_Scalar], Meta(min_length=1, max_length=1)]], ...],
    "a list like [{m = 8, n = 4}, {m = 16, n = 2}]",
    min_length=1,
)


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, value if isinstance(value, list) else [value]))


def grid(value: Any) -> dict[str, list[Any]]:
    return {key: each if isinstance(each, list) else [each] for key, each in _axes(value).items()}


def pattern(value: Any) -> Any:
    try:
        return re.compile(text(value)).pattern
    except re.error as error:
        raise ValueError(f"must be a regular expression ({error})") from None


def commands(value: Any) -> Any:
    """A command line whose steps are joined by `&&`, a list of words, or a list of such lists."""
    if isinstance(value, list):
        return _steps(value if all(isinstance(step, list) for step in value) else [value])
    try:
        words = shlex.split(text(value))
    except ValueError:
        raise ValueError("must be a command line with all its quotes closed") from None
    if {"|", "||", ";", "&", "<", ">", ">>", "2>", "2>&1"}.intersection(words) or words[0] == "cd":
        raise ValueError("runs without a shell, so must be like sh -c '…' to use one")
    joints = [-1, *(at for at, word in enumerate(words) if word == "&&"), len(words)]
    return _steps([words[before + 1 : end] for before, end in pairwise(joints)])


def command(value: Any) -> Any:
    if len(steps := commands(value)) != 1:
        raise ValueError("must be one command")
    return steps[0]
