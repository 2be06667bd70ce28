"""The one way in which the user's tree, or any commit, is made ready to measure."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from collector.observer import Observer
from collector.workspace.checkout import BuildFailed, Checkout
from collector.workspace.git import Repository
from collector.workspace.settings import Settings
from collector.workspace.worktrees import remove_abandoned_worktrees, worktree
from results_db.folders.own import OWN_FOLDER


class Buildable(Protocol):
    """What a workspace needs of a suite."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Settings: ...

    def check_files(self) -> None: ...

    def bring_into(self, checkout: Checkout, replace: bool) -> None: ...


class Workspace:
    """With `todays_suite`, other commits get today's suite files in place of their own."""

    def __init__(
        self,
        root: Path,
        repository: Repository | None,
        observer: Observer,
        shard: int = 1,
        todays_suite: bool = False,
    ) -> None:
        self.todays_suite, self.observer = todays_suite, observer
        self._root, self._repository, self._shard = root, repository, shard
        self._built: dict[Checkout, BuildFailed | None] = {}
        if repository:
            remove_abandoned_worktrees(repository)

    @contextmanager
    def ready(self, suite: Buildable, commit: str | None) -> Iterator[Checkout]:
        """A commit in a worktree that lasts as long as the block, or for None the user's tree.

        Raises BuildFailed.
        """
        if commit is None:
            yield self.work_tree(suite)
            return
        assert self._repository is not None
        with worktree(self._repository, commit) as checkout:
            suite.bring_into(checkout, replace=self.todays_suite)
            self._build(suite, checkout)
            yield checkout

    def work_tree(self, suite: Buildable) -> Checkout:
        """The user's tree as it stands, built once for all suites that are built alike."""
        suite.check_files()
        checkout = self.unbuilt(suite)
        if checkout not in self._built:
            try:
                self._build(suite, checkout)
                self._built[checkout] = None
            except BuildFailed as failure:
                self._built[checkout] = failure
        if failed := self._built[checkout]:
            raise failed
        return checkout

    def unbuilt(self, suite: Buildable) -> Checkout:
        """Shards share no build folder, since one would build while another measures."""
        recipe = repr((suite.settings.build, suite.settings.python, self._shard))
        folder = f"build-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        return Checkout(self._root, self._root, self._root / OWN_FOLDER / folder)

    def _build(self, suite: Buildable, checkout: Checkout) -> None:
        settings, observer = suite.settings, self.observer
        observer.doing(f"building for {suite.name}")
        checkout.run_build(settings.build, settings.python, settings.build_timeout, observer.tick)
        observer.doing(f"loading {suite.name}")
