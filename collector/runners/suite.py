"""A suite as configured, and where its files are in a given checkout."""

import dataclasses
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


@dataclass(frozen=True)
class Suite(ABC):
    name: str
    settings: Settings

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
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **given))

    def requests(self, request: Request) -> list[Request]:
        """One for each of its instruments that suits the backend: a config serves all machines."""
        backend = backend_class(request.backend)
        names = [name for name in self.settings.measure if instrument_class(name).suits(backend)]
        if not names:
            wanted = " or ".join(self.settings.measure)
            raise BadOption(f"suite {self.name}: backend {backend.name} has no {wanted} to measure")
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
            if replace or not (checkout.root / name).exists():
                copy_file(checkout.repository / name, checkout.root / name)


def copy_file(source: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # never write through a link
        shutil.copy(source, target)
    except OSError as error:
        raise BuildFailed(f"cannot copy {source}: {error.strerror}") from error
