"""Reading kerneltrend.toml into plain values."""

import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collector.importers import FORMATS
from collector.runners.programs.program import NUMBER, WALL, Program
from collector.runners.suite import CommandSuite, PythonSuite, Suite
from collector.suites import built_in_suites
from collector.system.text_files import decode
from collector.workspace.settings import Settings
from kerneltrend.config import values
from kerneltrend.config.decisions import KEYS, read_decisions
from results_db.model.decisions import Decisions
from results_db.model.errors import UserError

FILE_NAME = "kerneltrend.toml"


@dataclass(frozen=True)
class Config:
    title: str | None = None
    branch: str | None = None
    settings: Settings = field(default_factory=Settings)
    suites: Mapping[str, Suite] = field(default_factory=dict)
    decisions: Decisions = field(default_factory=Decisions)


def read_config(root: Path) -> Config:
    file = root / FILE_NAME
    if not file.exists():
        return Config()
    try:
        return _config(tomllib.loads(decode(file.read_bytes())), root)
    except (ValueError, UserError, RecursionError) as error:
        raise UserError(f"{file}: {error}") from error


def _config(table: dict[str, Any], root: Path) -> Config:
    own = values.read(
        table,
        {"title": values.text, "branch": values.text, "suites": values.table} | _SETTINGS | KEYS,
        "",
    )
    settings = _settings(Settings(), own, root)
    suites = {
        name: _suite(name, entries, settings, root)
        for name, entries in own.get("suites", {}).items()
    }
    return Config(own.get("title"), own.get("branch"), settings, suites, read_decisions(own))


def _suite(name: str, entries: Any, inherited: Settings, root: Path) -> Suite:
    if not isinstance(entries, dict):
        raise UserError(f'suites.{name} must be a table: write [suites.{name}] and path = "…"')
    kind = _PROGRAM if "command" in entries else {"path": values.text, "command": values.text}
    keys = values.read(entries, kind | _SETTINGS, f"suites.{name}.")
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


def _settings(inherited: Settings, keys: Mapping[str, Any], root: Path) -> Settings:
    own = {key: value for key, value in keys.items() if key in _SETTINGS}
    if python := own.get("python"):
        # Not resolved: a virtual environment's python is a link, and only its own path works.
        is_path = "/" in python
        own["python"] = (
            str(root / Path(python).expanduser()) if is_path else shutil.which(python) or python
        )
    return replace(inherited, **own)


_SETTINGS: values.Readers = {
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
_PROGRAM: values.Readers = {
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
