"""A command suite's program, as kerneltrend.toml describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from collector.backends import DEFAULT_BACKEND
from collector.importers.guidance import Guidance
from collector.workspace.checkout import PLACEHOLDER
from results_db.model.errors import UserError, unknown_name

NUMBER, WALL, GOOGLE, WIDE = "number", "wall", "google-benchmark", "wide-csv"
_TABLES = (WIDE, "cutlass", "rocblas")
_ALWAYS_KNOWN = ("build", "root", "python", "output", "backend", "threads", "device", "precision")


@dataclass(frozen=True)
class Program:
    """Its repr is hashed into stored fingerprints, so changing a field changes them all."""

    command: tuple[str, ...]
    result: str  # NUMBER, WALL or an importer's format
    unit: str | None = None
    pattern: str | None = None
    kernel: str | None = None
    params: Mapping[str, list[Any]] = field(default_factory=dict)
    cases: tuple[Mapping[str, Any], ...] = ({},)
    backends: tuple[str, ...] = (DEFAULT_BACKEND,)
    device_model: str | None = None
    device_pattern: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, repr=False)  # hashed only if set

    def __post_init__(self) -> None:
        used = self.placeholders() | set(PLACEHOLDER.findall(self.kernel or ""))
        for listed in self.cases:
            names = [*self.params, *listed]
            for name in sorted(used.difference(names, _ALWAYS_KNOWN)):
                raise unknown_name("placeholder", name, [*names, *_ALWAYS_KNOWN])
        # Such cases would all run the same command, under different names.
        for name, values in self.params.items():
            if len(values) > 1 and name not in (*self.placeholders(), "threads"):
                raise UserError(f"the command never uses the parameter {{{name}}}")
        if self.result != NUMBER and (self.pattern or (self.unit and self.result != WIDE)):
            raise UserError(
                '`unit` and `pattern` go with result = "number", or `unit` with "wide-csv"'
            )
        if self.columns and self.result not in _TABLES:
            raise UserError(f"`columns` goes with the results {', '.join(_TABLES)}")
        Guidance(columns=self.columns)  # which checks the roles

    def placeholders(self) -> set[str]:
        return {name for word in self.command for name in PLACEHOLDER.findall(word)}
