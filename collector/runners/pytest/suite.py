"""The tests under some path that use the `benchmark` fixture or mark."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.engine.runner import SuiteNotLoaded
from collector.engine.selection import Request
from collector.runners.workers.messages import Assignment
from collector.runners.workers.suite import WorkerSuite
from collector.system import fields
from collector.workspace.checkout import Checkout
from collector.workspace.files import copy_into, digest_of, files_under
from collector.workspace.settings import Settings
from results_db.model.errors import BadOption, UserError


@dataclass(frozen=True)
class PytestSuite(WorkerSuite):
    root: Path  # the user's own tree
    path: str  # within it
    options: tuple[str, ...]

    KEYS: ClassVar = {"kind": fields.text, "path": fields.text, "options": fields.command}
    NEEDS: ClassVar = (*WorkerSuite.NEEDS, "pytest")
    USES_SCRATCH: ClassVar = True

    @classmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        path = os.path.relpath(root / keys.get("path", "."), root)
        if Path(path).parts[:1] == ("..",):
            raise UserError(f"suites.{name}.path must lie within the project")
        return cls(name, settings, root, path, keys.get("options", ()))

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        return replace(
            self.plain_assignment(checkout.root / self.path, checkout, request),
            source="collector.runners.pytest.source:PytestSource",
            options=self.options,
        )

    def fingerprint(self, checkout: Checkout) -> str:
        path = checkout.root / self.path
        files = [] if self.path == "." else [x for x in files_under(path) if x.suffix == ".py"]
        return digest_of(checkout.root, files, self.path, self.options)

    def check_files(self) -> None:
        if not (self.root / self.path).exists():
            raise SuiteNotLoaded(f"suite {self.name}: there is no {self.root / self.path}")

    def own_file(self, repository: Path) -> str | None:
        return None if self.path == "." else self.path

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        if replace and self.path == ".":
            raise BadOption(
                f"--todays-suite cannot tell the tests of suite {self.name} from the code that "
                "they measure; give it a `path`"
            )
        if replace or not (checkout.root / self.path).exists():
            copy_into(self.root / self.path, checkout.root / self.path, replace=True)
            super().bring_into(checkout, replace=True)
