"""Reading kerneltrend.toml into plain values."""

import shutil
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collector.commands.program import NUMBER, WALL, Program
from collector.importers import FORMATS
from collector.settings import Settings
from collector.suite import CommandSuite, PythonSuite, Suite
from collector.suites import built_in_suites
from collector.text_files import decode
from kerneltrend import config_values as values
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
    own = _read(
        table, {"title": values.text, "branch": values.text, "suites": values.table} | _SETTINGS, ""
    )
    settings = _settings(Settings(), own, root)
    suites = {
        name: _suite(name, entries, settings, root)
        for name, entries in own.get("suites", {}).items()
    }
    return Config(own.get("title"), own.get("branch"), settings, suites)


def _suite(name: str, entries: Any, inherited: Settings, root: Path) -> Suite:
    if not isinstance(entries, dict):
        raise UserError(f'suites.{name} must be a table: write [suites.{name}] and path = "…"')
    kind = _PROGRAM if "command" in entries else {"path": values.text, "command": values.text}
    keys = _read(entries, kind | _SETTINGS, f"suites.{name}.")
    settings = _settings(inherited, keys, root)
    if "command" not in keys:
        file = root / keys["path"] if "path" in keys else built_in_suites().get(name)
        if file is None:
            raise UserError(f'[suites.{name}] needs path = "…" for a Python file, or command = "…"')
        return PythonSuite(name, settings, file.resolve())
    if "unit" in keys or "pattern" in keys:
        keys.setdefault("result", NUMBER)
    if any("{backend}" in word for word in keys["command"]):
        keys.setdefault("backends", ("cpu", "cuda", "hip", "sycl"))
    try:
        if "result" not in keys:
            raise UserError(f"it needs `result`, one of {', '.join(_RESULTS)}")
        return CommandSuite(name, settings, Program(**{k: keys[k] for k in keys.keys() & _PROGRAM}))
    except UserError as error:
        raise UserError(f"[suites.{name}]: {error}") from None


def _read(
    table: Mapping[str, Any], readers: Mapping[str, Callable[[Any], Any]], prefix: str
) -> dict[str, Any]:
    read = {}
    for key, value in table.items():
        if key not in readers:
            raise unknown_name("key", prefix + key, [prefix + name for name in readers])
        try:
            read[key] = readers[key](value)
        except ValueError as error:
            raise UserError(f"{prefix}{key} {error}, not {value!r}") from None
    return read


def _settings(inherited: Settings, keys: Mapping[str, Any], root: Path) -> Settings:
    own = {key: value for key, value in keys.items() if key in _SETTINGS}
    if python := own.get("python"):
        # Not resolved: a virtual environment's python is a link, and only its own path works.
        is_path = "/" in python
        own["python"] = (
            str(root / Path(python).expanduser()) if is_path else shutil.which(python) or python
        )
    return replace(inherited, **own)


_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "python": values.text,
    "build": values.commands,
    "pythonpath": values.texts,
    "helpers": values.texts,
    "rounds": values.count,
    "budget": values.seconds,
    "timeout": values.seconds,
    "build_timeout": values.seconds,
}
_RESULTS = (NUMBER, WALL, *FORMATS)
_PROGRAM: dict[str, Callable[[Any], Any]] = {
    "command": values.command,
    "result": values.one_of(*_RESULTS),
    "unit": values.text,
    "pattern": values.pattern,
    "kernel": values.text,
    "params": values.grid,
    "cases": values.parameter_sets,
    "backends": values.texts,
    "device_model": values.text,
    "device_pattern": values.pattern,
}
