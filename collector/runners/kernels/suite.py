"""A suite of kernels in a Python file: the user's own, or a built-in one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.engine.runner import SuiteNotLoaded
from collector.engine.selection import Request
from collector.runners import SUITE_KINDS
from collector.runners.workers.messages import Assignment
from collector.runners.workers.suite import WorkerSuite
from collector.suites import built_in_suites, is_built_in
from collector.system import fields
from collector.workspace.checkout import Checkout
from collector.workspace.files import copy_into
from collector.workspace.settings import Settings
from results_db.model.errors import UserError


@dataclass(frozen=True)
class PythonSuite(WorkerSuite):
    file: Path  # in the user's own tree

    # Only `path` can occur here. The other kinds' keys are offered when one is misspelt.
    KEYS: ClassVar = dict.fromkeys(["path", "kind", *SUITE_KINDS], fields.text)

    @classmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        file = root / keys["path"] if "path" in keys else built_in_suites().get(name)
        if file is None:
            raise UserError(f'[suites.{name}] needs path = "…" for a Python file, or command = "…"')
        return cls(name, settings, file.resolve())

    def fingerprint(self, checkout: Checkout) -> str:
        file = self._file_in(checkout)
        files = sorted(file.parent.glob("*.*")) if is_built_in(file) else [file]
        contents = (each.read_bytes() for each in files if each.is_file())
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Also copy the current suite file, so that paths from `__file__` stay in the worktree."""
        own = self._file_in(checkout)
        if own != self.file and (replace or not own.exists()):
            copy_into(self.file, own, replace=True)
            super().bring_into(checkout, replace=True)

    def file_within(self, repository: Path) -> str | None:
        inside = self.file.is_relative_to(repository) and not is_built_in(self.file)
        return str(self.file.relative_to(repository)) if inside else None

    def check_files(self) -> None:
        if not self.file.is_file():
            raise SuiteNotLoaded(f"suite {self.name}: there is no file {self.file}")

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        return self.plain_assignment(self._file_in(checkout), checkout, request)

    def _file_in(self, checkout: Checkout) -> Path:
        if is_built_in(self.file) or not self.file.is_relative_to(checkout.repository):
            return self.file
        return checkout.root / self.file.relative_to(checkout.repository)
