"""A suite that runs a command and reads its output."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.backends import BACKENDS
from collector.engine.runner import Runner
from collector.engine.selection import Request
from collector.importers import FORMATS
from collector.instruments import DEFAULT_INSTRUMENT
from collector.runners.programs import instruments
from collector.runners.programs.calls import Command
from collector.runners.programs.program import GOOGLE, NUMBER, WALL, Program
from collector.runners.programs.runner import CommandRunner
from collector.runners.suite import Suite
from collector.system import fields
from collector.workspace.checkout import Checkout
from collector.workspace.settings import Settings
from results_db.model.errors import UserError
from results_db.model.metrics import CPU_TIME

_RESULTS = (NUMBER, WALL, *FORMATS)


@dataclass(frozen=True)
class CommandSuite(Suite):
    program: Program

    KEYS: ClassVar = {
        "command": fields.command,
        "result": fields.one_of(*_RESULTS),
        "unit": fields.text,
        "pattern": fields.pattern,
        "kernel": fields.text,
        "params": fields.grid,
        "cases": fields.parameter_sets,
        "backends": fields.texts,
        "device_model": fields.text,
        "device_pattern": fields.pattern,
        "columns": fields.reader(dict[str, fields.Text], 'a table like { N = "parameter" }'),
    }

    @classmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        if "unit" in keys or "pattern" in keys:
            keys.setdefault("result", NUMBER)
        if any("{backend}" in word for word in keys["command"]):
            keys.setdefault("backends", tuple(BACKENDS))
        try:
            if "result" not in keys:
                raise UserError(f"it needs `result`, one of {', '.join(_RESULTS)}")
            return cls(name, settings, Program(**keys))
        except UserError as error:
            raise UserError(f"[suites.{name}]: {error}") from None

    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner:
        command = Command(self.name, self.program, self.settings, checkout, tick, self.parameters)
        return CommandRunner(command, request)

    def why_unsuited(self, instrument: str, backend: str) -> str | None:
        own = instruments.why_unsuited(self.program, instrument, backend)
        return own or super().why_unsuited(instrument, backend)

    def require_tools(self, instrument: str, backend: str) -> None:
        instruments.require_tools(self.program, instrument)

    def requests(self, request: Request) -> list[Request]:
        """Google Benchmark reports its processor time along with its time."""
        requests = super().requests(request)
        if self.program.result == GOOGLE and DEFAULT_INSTRUMENT in self.settings.measure:
            return [each for each in requests if each.instrument != CPU_TIME.name]
        return requests

    def fingerprint(self, checkout: Checkout) -> str:
        described = f"{self.program!r}{self.program.columns or ''}"
        return hashlib.sha256(described.encode()).hexdigest()
