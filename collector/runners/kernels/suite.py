"""A suite of kernels in a Python file: the user's own, or a built-in one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.engine.runner import Runner, SuiteNotLoaded
from collector.engine.selection import Request
from collector.runners import SUITE_KINDS
from collector.runners.kernels.messages import Assignment
from collector.runners.kernels.runner import WorkerRunner
from collector.runners.suite import Suite, copy_file
from collector.suites import built_in_suites, is_built_in
from collector.system import fields
from collector.workspace.checkout import Checkout
from collector.workspace.settings import Settings
from results_db.model.errors import UserError


@dataclass(frozen=True)
class PythonSuite(Suite):
    file: Path  # in the user's own tree

    # Only `path` can occur here. The other kinds' keys are offered when one is misspelt.
    KEYS: ClassVar = dict.fromkeys(["path", *SUITE_KINDS], fields.text)

    @classmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        file = root / keys["path"] if "path" in keys else built_in_suites().get(name)
        if file is None:
            raise UserError(f'[suites.{name}] needs path = "…" for a Python file, or command = "…"')
        return cls(name, settings, file.resolve())

    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner:
        return WorkerRunner(self.assignment(checkout, request), self.settings, tick)

    def fingerprint(self, checkout: Checkout) -> str:
        file = self._file_in(checkout)
        files = sorted(file.parent.glob("*.*")) if is_built_in(file) else [file]
        contents = (each.read_bytes() for each in files if each.is_file())
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Also copy the current suite file, so that paths from `__file__` stay in the worktree."""
        own = self._file_in(checkout)
        if own != self.file and (replace or not own.exists()):
            copy_file(self.file, own)
            super().bring_into(checkout, replace=True)

    def file_within(self, repository: Path) -> str | None:
        inside = self.file.is_relative_to(repository) and not is_built_in(self.file)
        return str(self.file.relative_to(repository)) if inside else None

    def check_files(self) -> None:
        if not self.file.is_file():
            raise SuiteNotLoaded(f"suite {self.name}: there is no file {self.file}")

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        return Assignment(
            suite=self.name,
            file=str(self._file_in(checkout)),
            request=request,
            root=str(checkout.root),
            repository=str(checkout.repository),
            import_paths=list(map(str, self.settings.import_paths(checkout))),
            build=str(checkout.build),
            strict=self.settings.strict,
        )

    def _file_in(self, checkout: Checkout) -> Path:
        if is_built_in(self.file) or not self.file.is_relative_to(checkout.repository):
            return self.file
        return checkout.root / self.file.relative_to(checkout.repository)
