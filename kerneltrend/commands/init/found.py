"""The benchmarks that a project already has, as tables for its config."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Table = dict[str, Any]


@dataclass
class Found:
    suites: dict[str, Table] = field(default_factory=dict)
    environments: dict[str, Table] = field(default_factory=dict)
    rules: list[Table] = field(default_factory=list)
    machines: dict[str, str] = field(default_factory=dict)  # ours, by the other tool's name for it
    branch: str | None = None
    steps: list[str] = field(default_factory=list)


def pyproject_of(folder: Path) -> Table:
    with suppress(OSError, ValueError):
        return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8-sig"))
    return {}


def is_package(folder: Path) -> bool:
    return (folder / "setup.py").exists() or not pyproject_of(folder).keys().isdisjoint(
        ("project", "build-system")
    )
