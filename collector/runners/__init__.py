"""One package for each kind of suite."""

from collections.abc import Container
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collector.runners.suite import Suite

# Each kind's class, by the key of a [suites.NAME] table that selects it. The first match counts.
# The classes are given by name, since workers import this package and have only NumPy.
SUITE_KINDS = {
    "command": "collector.runners.programs.suite:CommandSuite",
    "path": "collector.runners.kernels.suite:PythonSuite",
}


def suite_kind(keys: Container[str]) -> "type[Suite]":
    """The class for a table with these keys. A built-in suite's table needs no `path`."""
    key = next((key for key in SUITE_KINDS if key in keys), "path")
    kind: type[Suite] = resolve_name(SUITE_KINDS[key])
    return kind
