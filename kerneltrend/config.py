"""Reading kerneltrend.toml into plain values."""

import shlex
import shutil
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collector.suite import Settings, Suite
from collector.suites import built_in_suites
from collector.text_files import decode
from results_db.errors import UserError, unknown_name

FILE_NAME = "kerneltrend.toml"


@dataclass(frozen=True)
class Config:
    title: str | None = None
    branch: str | None = None
    settings: Settings = field(default_factory=Settings)
    suites: Mapping[str, Suite] = field(default_factory=dict)


def read_config(root: Path) -> Config:
    file = root / FILE_NAME
    if not file.exists():
        return Config()
    try:
        return _config(tomllib.loads(decode(file.read_bytes())), root)
    except (ValueError, UserError, RecursionError) as error:
        raise UserError(f"{file}: {error}") from error


def _config(table: dict[str, Any], root: Path) -> Config:
    own = _read(table, {"title": _text, "branch": _text, "suites": _table} | _SETTINGS, "")
    settings = _settings(Settings(), own, root)
    suites = {}
    for name, entries in own.get("suites", {}).items():
        if not isinstance(entries, dict):
            raise UserError(f'suites.{name} must be a table: write [suites.{name}] and path = "…"')
        keys = _read(entries, {"path": _text} | _SETTINGS, f"suites.{name}.")
        file = root / keys["path"] if "path" in keys else built_in_suites().get(name)
        if file is None:
            raise UserError(f'[suites.{name}] needs path = "…", the suite\'s Python file')
        suites[name] = Suite(name, file.resolve(), _settings(settings, keys, root))
    return Config(own.get("title"), own.get("branch"), settings, suites)


def _read(
    table: Mapping[str, Any], readers: Mapping[str, Callable[[Any], Any]], prefix: str
) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in readers:
            raise unknown_name("key", prefix + key, [prefix + name for name in readers])
        try:
            values[key] = readers[key](value)
        except ValueError as error:
            raise UserError(f"{prefix}{key} {error}, not {value!r}") from None
    return values


def _settings(inherited: Settings, values: Mapping[str, Any], root: Path) -> Settings:
    own = {key: value for key, value in values.items() if key in _SETTINGS}
    if python := own.get("python"):
        # Not resolved: a virtual environment's python is a link, and only its own path works.
        is_path = "/" in python
        own["python"] = (
            str(root / Path(python).expanduser()) if is_path else shutil.which(python) or python
        )
    return replace(inherited, **own)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text in quotes")
    return value


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a table")
    return value


def _count(value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ValueError("must be a whole number from 1")
    return value


def _seconds(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < float("inf"):
        raise ValueError("must be a number of seconds above 0")
    return float(value)


def _commands(value: Any) -> tuple[tuple[str, ...], ...]:
    """A command line whose steps are joined by `&&`, a list of words, or a list of such lists."""
    if isinstance(value, list):
        steps = value if all(isinstance(step, list) for step in value) else [value]
        if not all(step and all(isinstance(word, str) for word in step) for step in steps):
            raise ValueError("must be a command line, or a list of its words")
        return tuple(map(tuple, steps))
    try:
        words = shlex.split(_text(value))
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
    return _commands(split)


_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "python": _text,
    "build": _commands,
    "pythonpath": _texts,
    "helpers": _texts,
    "rounds": _count,
    "budget": _seconds,
    "timeout": _seconds,
    "build_timeout": _seconds,
}
