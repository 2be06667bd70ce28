"""A suite as configured, and where its files are in a given checkout."""

import dataclasses
import os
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
from collector.workspace.checkout import Checkout
from collector.workspace.environments import Environment
from collector.workspace.files import copy_into, files_under
from collector.workspace.settings import Settings
from results_db.model.errors import BadOption
from results_db.model.records import ENVIRONMENT


@dataclass(frozen=True)
class Suite(ABC):
    name: str
    settings: Settings
    # Whether the command line named its instruments, so that none may be passed over.
    insists: bool = dataclasses.field(default=False, kw_only=True)
    environment: Environment | None = dataclasses.field(default=None, kw_only=True)

    DEFAULTS: ClassVar[Mapping[str, Any]] = {}  # the settings in which this kind differs
    NEEDS: ClassVar[tuple[str, ...]] = ()  # the packages that an environment must have for it
    IN_EVERY_ENVIRONMENT: ClassVar[bool] = False  # unless its table names some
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

    def in_environments(self, defined: Mapping[str, Environment]) -> list[Self]:
        names = self.settings.environments
        if names is None:
            names = tuple(defined) if self.IN_EVERY_ENVIRONMENT else ()
        return [dataclasses.replace(self, environment=defined[name]) for name in names] or [self]

    @property
    def parameters(self) -> dict[str, str]:
        """What tells its cases from those of the same suite in another environment."""
        return {ENVIRONMENT: self.environment.name} if self.environment else {}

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

    def own_file(self, repository: Path) -> str | None:
        """The file or folder that a commit gets from today's tree if it has none."""
        return self.file_within(repository)

    def brought(self, repository: Path, has: Callable[[str], bool]) -> list[Path]:
        """All that `bring_into` may copy to a commit that has those paths."""
        own, helpers = self.own_file(repository), self.settings.helpers
        paths = (Path(os.path.normpath(repository / name)) for name in helpers)
        inside = [path for path in paths if repository in path.parents]
        if own and not has(own):
            return [repository / own, *inside]
        files = (file for path in inside for file in files_under(path))
        return [file for file in files if not has(str(file.relative_to(repository)))]

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Copy the user's current helper files to a worktree: the missing ones, or all."""
        for name in self.settings.helpers:
            target = Path(os.path.normpath(checkout.root / name))
            if checkout.root in target.parents:  # what lies outside is the same for all commits
                copy_into(checkout.repository / name, target, replace)
