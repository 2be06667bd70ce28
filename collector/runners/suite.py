"""A suite as configured, and where its files are in a given checkout."""

import dataclasses
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from collector.backends import backend_class
from collector.engine.runner import Runner
from collector.engine.selection import Request
from collector.instruments import instrument_class
from collector.system.fields import Readers
from collector.workspace.checkout import BuildFailed, Checkout
from collector.workspace.settings import Settings
from results_db.model.errors import BadOption

_NOT_COPIED = ("__pycache__", ".git")


@dataclass(frozen=True)
class Suite(ABC):
    name: str
    settings: Settings
    # Whether the command line named its instruments, so that none may be passed over.
    insists: bool = dataclasses.field(default=False, kw_only=True)

    KEYS: ClassVar[Readers]  # what this kind accepts in [suites.NAME], besides the settings

    @classmethod
    @abstractmethod
    def from_config(cls, name: str, settings: Settings, keys: dict[str, Any], root: Path) -> Self:
        """`keys` holds the checked values of those KEYS that the table gives."""

    @abstractmethod
    def runner(self, checkout: Checkout, request: Request, tick: Callable[[], None]) -> Runner: ...

    @abstractmethod
    def fingerprint(self, checkout: Checkout) -> str: ...

    def with_settings(self, overrides: Mapping[str, Any]) -> Self:
        given = {key: value for key, value in overrides.items() if value is not None}
        settings = dataclasses.replace(self.settings, **given)
        insists = self.insists or "measure" in given
        return dataclasses.replace(self, settings=settings, insists=insists)

    def why_unsuited(self, instrument: str, backend: str) -> str | None:
        suits = instrument_class(instrument).suits(backend_class(backend))
        return None if suits else f"backend {backend} has no {instrument} to measure"

    def require_tools(self, instrument: str, backend: str) -> None:
        """Raise UnavailableError now, and not after a long build."""
        with instrument_class(instrument).launch(backend_class(backend)):
            pass

    def requests(self, request: Request) -> list[Request]:
        """One for each of its instruments that suits: a config serves all suites and machines."""
        faults = {name: self.why_unsuited(name, request.backend) for name in self.settings.measure}
        names = [name for name, fault in faults.items() if not fault]
        for name, fault in faults.items():
            if fault and (self.insists or not names):
                raise BadOption(f"suite {self.name} cannot give {name}: {fault}")
        for name in names:
            self.require_tools(name, request.backend)
        return [
            dataclasses.replace(request, instrument=name, own_metrics=name == names[0])
            for name in names
        ]

    def file_within(self, repository: Path) -> str | None:
        return None

    def check_files(self) -> None:  # noqa: B027  (a program may not exist before its build)
        """Raise UserError if the user's tree lacks what the suite is made of."""

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Copy the user's current helper files to a worktree: the missing ones, or all."""
        for name in self.settings.helpers:
            target = Path(os.path.normpath(checkout.root / name))
            if checkout.root in target.parents:  # what lies outside is the same for all commits
                _copy(checkout.repository / name, target, replace)


def copy_file(source: Path, target: Path) -> None:
    _copy(source, target, replace=True)


def _copy(source: Path, target: Path, replace: bool, is_inner: bool = False) -> None:
    """A file or a folder. What only the target's folder has stays, and no link is written through.

    A link within a folder stays a link, so that one into the project leads to that commit's file.
    """
    try:
        is_link = is_inner and source.is_symlink()
        is_folder = source.is_dir() and not is_link
        are_folders = is_folder and target.is_dir() and not target.is_symlink()
        if os.path.lexists(target) and not are_folders:
            if not replace:
                return
            _remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_folder:
            target.mkdir(exist_ok=True)
            for each in source.iterdir():
                if each.name not in _NOT_COPIED:
                    _copy(each, target / each.name, replace, is_inner=True)
        else:
            shutil.copy(source, target, follow_symlinks=not is_link)
    except OSError as error:
        raise BuildFailed(f"cannot copy {source}: {error.strerror or error}") from error


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
