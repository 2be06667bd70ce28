"""Reading kerneltrend.toml into plain values."""

import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collector.runners import suite_kind
from collector.runners.suite import Suite
from collector.system import fields
from collector.system.text_files import decode
from collector.workspace.settings import Settings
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
    own = fields.read(
        table,
        {"title": fields.text, "branch": fields.text, "suites": fields.table} | _SETTINGS | KEYS,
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
    kind = suite_kind(entries)
    keys = fields.read(entries, kind.KEYS | _SETTINGS, f"suites.{name}.")
    own = {key: value for key, value in keys.items() if key in kind.KEYS}
    return kind.from_config(name, _settings(inherited, keys, root), own, root)


def _settings(inherited: Settings, keys: Mapping[str, Any], root: Path) -> Settings:
    own = {key: value for key, value in keys.items() if key in _SETTINGS}
    if python := own.get("python"):
        # Not resolved: a virtual environment's python is a link, and only its own path works.
        is_path = "/" in python
        own["python"] = (
            str(root / Path(python).expanduser()) if is_path else shutil.which(python) or python
        )
    return replace(inherited, **own)


_SETTINGS: fields.Readers = {
    "python": fields.text,
    "build": fields.commands,
    "pythonpath": fields.texts,
    "helpers": fields.texts,
    "rounds": fields.count,
    "budget": fields.seconds,
    "timeout": fields.seconds,
    "build_timeout": fields.seconds,
}
