"""The benchmarks that a project already has, as tables for its config."""

import re
import sys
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


def oldest_python(folder: Path) -> int:
    """The minor version that both the project and a worker need."""
    stated = pyproject_of(folder).get("project", {}).get("requires-python", "")
    return max([11, *map(int, re.findall(r"(?:>=|~=|==)\s*3\.(\d+)", stated))])


def usual_python(folder: Path) -> str:
    return f"3.{max(sys.version_info.minor, oldest_python(folder))}"


def is_package(folder: Path) -> bool:
    return (folder / "setup.py").exists() or not pyproject_of(folder).keys().isdisjoint(
        ("project", "build-system")
    )
