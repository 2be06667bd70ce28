"""A folder of asv benchmarks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.engine.runner import SuiteNotLoaded
from collector.engine.selection import Request
from collector.runners.workers.messages import Assignment
from collector.runners.workers.suite import WorkerSuite
from collector.system import fields
from collector.workspace.checkout import Checkout
from collector.workspace.files import digest_of
from collector.workspace.settings import Settings


@dataclass(frozen=True)
class AsvSuite(WorkerSuite):
    """As under asv, every commit is measured with today's benchmarks, from where they lie."""

    folder: Path

    KEYS: ClassVar = {"kind": fields.text, "path": fields.text}
    DEFAULTS: ClassVar = {"budget": 0.1}  # such suites are large, and sized for asv's ten samples
    NEEDS: ClassVar = (*WorkerSuite.NEEDS, "asv_runner>=0.3.2,<0.4", "pympler")
    USES_SCRATCH: ClassVar = True

    @classmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        return cls(name, settings, (root / keys.get("path", "benchmarks")).resolve())

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        return replace(
            self.plain_assignment(self.folder, checkout, request),
            source="collector.runners.asv.source:AsvSource",
            todays_folder=str(self.folder),
        )

    def fingerprint(self, checkout: Checkout) -> str:
        return digest_of(self.folder, sorted(self.folder.rglob("*.py")))

    def check_files(self) -> None:
        if not self.folder.is_dir():
            raise SuiteNotLoaded(f"suite {self.name}: there is no folder {self.folder}")
