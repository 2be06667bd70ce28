"""One package for each kind of suite."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from collector import registered
from results_db.model.errors import unknown_name

if TYPE_CHECKING:
    from collector.runners.suite import Suite

# Each kind's class, by the key of a [suites.NAME] table that selects it. The first match counts.
# The classes are given by name, since workers import this package and have only NumPy.
SUITE_KINDS = {
    "command": "collector.runners.programs.suite:CommandSuite",
    "path": "collector.runners.kernels.suite:PythonSuite",
}
# Those that a table selects with `kind = "NAME"`.
NAMED_KINDS = {
    "asv": "collector.runners.asv.suite:AsvSuite",
    "pytest": "collector.runners.pytest.suite:PytestSuite",
}


def suite_kind(table: Mapping[str, object]) -> "type[Suite]":
    """A built-in suite's table needs no `path`."""
    name, key = table.get("kind"), next((key for key in SUITE_KINDS if key in table), "path")
    if name is not None and str(name) not in NAMED_KINDS:
        raise unknown_name("kind of suite", str(name), NAMED_KINDS)
    kind: type[Suite] = registered(NAMED_KINDS[str(name)] if name else SUITE_KINDS[key])
    return kind
