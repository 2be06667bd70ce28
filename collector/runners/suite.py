"""A suite as configured, and where its files are in a given checkout."""

import dataclasses
import hashlib
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from collector.engine.runner import Runner
from collector.engine.selection import Request
from collector.runners.kernels.messages import Assignment
from collector.runners.kernels.runner import WorkerRunner
from collector.runners.programs.program import Program
from collector.runners.programs.runner import CommandRunner
from collector.suites import is_built_in
from collector.workspace.checkout import BuildFailed, Checkout
from collector.workspace.settings import Settings
from results_db.model.errors import UserError


@dataclass(frozen=True)
class Suite(ABC):
    name: str
    settings: Settings

    @abstractmethod
    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner: ...

    @abstractmethod
    def fingerprint(self, checkout: Checkout) -> str: ...

    def with_settings(self, overrides: Mapping[str, Any]) -> Self:
        given = {key: value for key, value in overrides.items() if value is not None}
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **given))

    def file_within(self, repository: Path) -> str | None:
        return None

    def check_files(self) -> None:  # noqa: B027  (a program may not exist before its build)
        """Raise UserError if the user's tree lacks what the suite is made of."""

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Copy today's helpers to a worktree that lacks them, or on request."""
        for name in self.settings.helpers:
            if replace or not (checkout.root / name).exists():
                _copy(checkout.repository / name, checkout.root / name)


@dataclass(frozen=True)
class CommandSuite(Suite):
    program: Program

    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner:
        return CommandRunner(self.name, self.program, self.settings, checkout, request, tick)

    def fingerprint(self, checkout: Checkout) -> str:
        return hashlib.sha256(repr(self.program).encode()).hexdigest()


@dataclass(frozen=True)
class PythonSuite(Suite):
    file: Path  # today's

    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner:
        return WorkerRunner(self.assignment(checkout, request), self.settings, tick)

    def fingerprint(self, checkout: Checkout) -> str:
        file = self._file_in(checkout)
        files = sorted(file.parent.glob("*.*")) if is_built_in(file) else [file]
        contents = (each.read_bytes() for each in files if each.is_file())
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Today's suite file too, as a copy, so that paths from `__file__` stay in the tree."""
        own = self._file_in(checkout)
        if own != self.file and (replace or not own.exists()):
            _copy(self.file, own)
            super().bring_into(checkout, replace=True)

    def file_within(self, repository: Path) -> str | None:
        inside = self.file.is_relative_to(repository) and not is_built_in(self.file)
        return str(self.file.relative_to(repository)) if inside else None

    def check_files(self) -> None:
        if not self.file.is_file():
            raise UserError(f"suite {self.name}: there is no file {self.file}")

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        return Assignment(
            suite=self.name,
            file=str(self._file_in(checkout)),
            request=request,
            root=str(checkout.root),
            repository=str(checkout.repository),
            import_paths=list(map(str, self.settings.import_paths(checkout))),
            build=str(checkout.build),
        )

    def _file_in(self, checkout: Checkout) -> Path:
        if is_built_in(self.file) or not self.file.is_relative_to(checkout.repository):
            return self.file
        return checkout.root / self.file.relative_to(checkout.repository)


def _copy(source: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # never write through a link
        shutil.copy(source, target)
    except OSError as error:
        raise BuildFailed(f"cannot copy {source}: {error.strerror}") from error
