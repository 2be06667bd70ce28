"""The one way in which the user's tree, or any commit, is made ready to measure."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from collector.observer import Observer
from collector.system.processes import ProcessTree, describe_exit, last_lines
from collector.workspace.checkout import BuildFailed, Checkout
from collector.workspace.git import Repository
from collector.workspace.settings import Settings
from collector.workspace.worktrees import remove_abandoned_worktrees, worktree
from results_db.folders.own import OWN_FOLDER, make_folder


class Buildable(Protocol):
    """What a workspace needs of a suite."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Settings: ...

    def check_files(self) -> None: ...

    def bring_into(self, checkout: Checkout, replace: bool) -> None: ...


@dataclass
class Workspace:
    """With `todays_suite`, other commits get today's suite files in place of their own."""

    root: Path
    repository: Repository | None
    observer: Observer
    shard: int = 1
    todays_suite: bool = False
    _built: dict[Checkout, BuildFailed | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.repository:
            remove_abandoned_worktrees(self.repository)

    @contextmanager
    def ready(self, suite: Buildable, commit: str | None) -> Iterator[Checkout]:
        """A commit in a worktree that lasts as long as the block, or for None the user's tree.

        Raises BuildFailed.
        """
        if commit is None:
            yield self.work_tree(suite)
            return
        assert self.repository is not None
        with worktree(self.repository, commit) as checkout:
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
        recipe = repr((suite.settings.build, suite.settings.python, self.shard))
        folder = f"build-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        return Checkout(self.root, self.root, self.root / OWN_FOLDER / folder)

    def _build(self, suite: Buildable, checkout: Checkout) -> None:
        settings, timeout_s = suite.settings, suite.settings.build_timeout
        self.observer.doing(f"building for {suite.name}")
        deadline = time.monotonic() + timeout_s
        for step in settings.build:
            make_folder(checkout.build)
            command = [checkout.expand(word, settings.python) for word in step]
            failed = f"the build failed: `{' '.join(step)}`"
            try:
                tree = ProcessTree(command, checkout.root, {})
            except OSError as error:
                raise BuildFailed(f"{failed} could not start: {error.strerror}") from error
            with closing(tree):
                if tree.wait(deadline - time.monotonic(), self.observer.tick) is None:
                    raise BuildFailed(f"{failed} was still running after {timeout_s:g} s")
                if status := tree.process.returncode:
                    output = last_lines(tree.new_output())
                    raise BuildFailed(f"{failed} {describe_exit(status)}\n{output}".strip())
        self.observer.doing(f"loading {suite.name}")
