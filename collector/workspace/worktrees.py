"""Other commits, checked out in temporary worktrees."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from collector.workspace.checkout import BuildFailed, Checkout
from collector.workspace.git import GitError, Repository, git
from results_db.folders.scratch import PREFIX, remove_if_abandoned, scratch_folder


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
