"""The user's project: its folder, repository, config and store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collector.observer import Observer
from collector.runners.kernels.suite import PythonSuite
from collector.runners.suite import Suite
from collector.suites import built_in_suites
from collector.workspace.git import Repository
from collector.workspace.workspace import Workspace
from kerneltrend.config.file import FILE_NAME, Config, read_config
from results_db.folders.own import OWN_FOLDER, is_site
from results_db.model.errors import UserError, unknown_name
from results_db.model.forge import pages_prefix, web_address
from results_db.model.names import value_text
from results_db.model.records import ENVIRONMENT


@dataclass(frozen=True)
class Project:
    root: Path
    repository: Repository | None
    config: Config
    store: Path

    @classmethod
    def open(cls, folder: Path | None, store: Path | None) -> "Project":
        folder = (folder or Path()).resolve()
        if not folder.is_dir():
            raise UserError(f"--repo {folder} is not a folder")
        repository = Repository.containing(folder)
        root = repository.root if repository else folder
        store = store or root / OWN_FOLDER / "results.duckdb"
        return cls(root, repository, read_config(root), store)

    def suites(
        self, names: Sequence[str], overrides: Mapping[str, Any], patterns: Sequence[str] = ()
    ) -> list[Suite]:
        """The named suites, or all configured ones, once for each of their environments.

        Overrides are settings given as options. An environment that `-k` rules out is not made.
        """
        found = [self._suite(name) for name in names] or list(self.config.suites.values())
        if not found:
            raise UserError(
                f"name a suite: a Python file or one of {', '.join(built_in_suites())}; "
                f"or list your own in {FILE_NAME}"
            )
        suites: dict[str, Suite] = {}
        for suite in found:
            if suites.setdefault(suite.name, suite) != suite:
                raise UserError(
                    f"two suites would be named {suite.name!r}; name them in {FILE_NAME}"
                )
        every = [
            each.with_settings(overrides)
            for suite in suites.values()
            for each in suite.in_environments(self.config.environments)
        ]
        if chosen := [each for each in every if _may_match(each, patterns)]:
            return chosen
        names = ", ".join(dict.fromkeys(x.parameters[ENVIRONMENT] for x in every))
        raise UserError(f"{patterns[0]!r} names none of these suites' environments: {names}")

    def workspace(
        self, observer: Observer, shard: int = 1, todays_suite: bool = False
    ) -> Workspace:
        return Workspace(self.root, self.repository, observer, self._is_ours, shard, todays_suite)

    def repository_for(self, purpose: str) -> Repository:
        if self.repository is None:
            raise UserError(f"{purpose} needs a git repository, and {self.root} is not in one")
        return self.repository

    def forge(self) -> str | None:
        """What precedes `blob/` and `commit/` in the addresses of the repository's web pages."""
        address = web_address(self.repository.origin()) if self.repository else None
        return address and pages_prefix(address)

    def is_dirty(self) -> bool:
        """Whether tracked files other than our own differ from HEAD."""
        edited = self.repository.edited_files() if self.repository else []
        return not all(map(self._is_ours, edited))

    def _is_ours(self, file: Path) -> bool:
        store = self.store.resolve()
        if file in (store, store.with_name(store.name + ".wal"), self.root / FILE_NAME):
            return True
        folders = [self.root / each for each in file.relative_to(self.root).parents[:-1]]
        return any(folder.name == OWN_FOLDER or is_site(folder) for folder in folders)

    def _suite(self, name: str) -> Suite:
        configured, built_in = self.config.suites, built_in_suites()
        if name in configured:
            return configured[name]
        if name in built_in:
            return PythonSuite(name, self.config.settings, built_in[name])
        if not name.endswith(".py"):
            nearby = [f"{name}.py"] if Path(f"{name}.py").exists() else []
            raise unknown_name("suite", name, [*configured, *built_in, *nearby])
        file = (Path(name) if Path(name).exists() else self.root / name).resolve()
        same = [suite for suite in configured.values() if getattr(suite, "file", None) == file]
        return same[0] if same else PythonSuite(file.stem, self.config.settings, file)


def _may_match(suite: Suite, patterns: Sequence[str]) -> bool:
    own = f"{ENVIRONMENT}={value_text(suite.parameters.get(ENVIRONMENT, ''))}"
    asked = [[x for x in each.split() if x.startswith(f"{ENVIRONMENT}=")] for each in patterns]
    return not (suite.environment and asked) or any(set(words) <= {own} for words in asked)
