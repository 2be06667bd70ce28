"""The code to measure: the user's own tree, or another commit in a temporary worktree."""

import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from collector.system.processes import ProcessTree, describe_exit, last_lines
from collector.workspace.git import GitError, Repository, git
from results_db.folders.own import make_folder
from results_db.folders.scratch import PREFIX, remove_if_abandoned, scratch_folder
from results_db.model.errors import UserError

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


class BuildFailed(UserError):
    pass


@dataclass(frozen=True)
class Checkout:
    root: Path
    repository: Path  # the user's own tree
    build: Path

    def expand(self, text: str, python: str, more: Mapping[str, str] | None = None) -> str:
        """Fill in the placeholders of a configured word. What is filled in is never read again."""
        values = {
            "build": str(self.build),
            "root": str(self.root),
            "python": python,
            **(more or {}),
        }
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)

    def run_build(
        self,
        steps: Sequence[Sequence[str]],
        python: str,
        timeout_s: float,
        tick: Callable[[], None],
    ) -> None:
        deadline = time.monotonic() + timeout_s
        for step in steps:
            make_folder(self.build)
            command = [self.expand(word, python) for word in step]
            failed = f"the build failed: `{' '.join(step)}`"
            try:
                tree = ProcessTree(command, self.root, {})
            except OSError as error:
                raise BuildFailed(f"{failed} could not start: {error.strerror}") from error
            with tree:
                if tree.wait(deadline - time.monotonic(), tick) is None:
                    raise BuildFailed(f"{failed} was still running after {timeout_s:g} s")
                if status := tree.process.returncode:
                    output = last_lines(tree.new_output())
                    raise BuildFailed(f"{failed} {describe_exit(status)}\n{output}".strip())


@contextmanager
def worktree(repository: Repository, commit: str) -> Iterator[Checkout]:
    """Check a commit out, with its submodules, away from the user's tree."""
    with scratch_folder() as folder:
        root = folder / "tree" / repository.root.name
        try:
            try:
                git(repository.root, "worktree", "add", "--quiet", "--detach", str(root), commit)
                _add_submodules(root, repository.root)
            except GitError as error:
                raise BuildFailed(f"the commit could not be checked out: {error}") from error
            yield Checkout(root, repository.root, folder / "build")
        finally:
            shutil.rmtree(root, ignore_errors=True)
            _forget(repository, root)


def without_worktree_paths(message: str) -> str:
    """Paths as they are in the repository: the worktree is gone when the message is read."""
    return re.sub(rf"/[^\s\"'(]*{PREFIX}\w+/(tree/[^/\s]+/)?", "", message)


def remove_abandoned_worktrees(repository: Repository) -> None:
    """Clear away what a killed run left behind."""
    for line in git(repository.root, "worktree", "list", "--porcelain").splitlines():
        root = Path(line.removeprefix("worktree "))
        folder = root.parent.parent
        if line.startswith("worktree ") and folder.name.startswith(PREFIX):
            remove_if_abandoned(folder)
            if not folder.exists():
                _forget(repository, root)


def _forget(repository: Repository, root: Path) -> None:
    with suppress(GitError):  # it may never have been added
        git(repository.root, "worktree", "remove", "--force", "--force", str(root))


def _add_submodules(root: Path, original: Path) -> None:
    """Borrow from the user's own submodules where they have the commit, else from their URLs."""
    if not (root / ".gitmodules").exists():
        return
    for entry in git(root, "ls-files", "--stage", "-z").split("\0"):
        if not entry.startswith("160000 "):
            continue
        facts, _, path = entry.partition("\t")
        commit, source = facts.split()[1], original / path
        if (source / ".git").exists() and Repository(source).resolve([commit]):
            git(root, "clone", "--quiet", "--shared", "--no-checkout", "--", str(source), path)
            git(root / path, "checkout", "--quiet", "--detach", commit)
            _add_submodules(root / path, source)
        else:
            git(root, "submodule", "update", "--init", "--recursive", "--", path)
