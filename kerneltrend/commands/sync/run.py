"""One `sync`: which remote is meant, and the order of the steps."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from collector.observer import Observer
from collector.workspace.git import GitError, git
from kerneltrend.commands.sync import Way
from kerneltrend.commands.sync.exchange import Exchange
from kerneltrend.integrations.remotes.branch import Branch, is_repository
from kerneltrend.integrations.remotes.folder import Folder
from kerneltrend.integrations.remotes.remote import Remote
from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from kerneltrend.project.workflows import outdated_workflows
from results_db.model.errors import UserError
from results_db.model.records import RefKind
from results_db.store.queries import stored_history

DATA_BRANCH = "kerneltrend-data"


def sync(
    project: Project, name: str, branch: str | None, only: Way | None, observer: Observer
) -> Exchange:
    if advice := outdated_workflows(project.root):
        observer.warn(advice)
    if project.store.exists():
        record_history(project, optional=True)  # run files carry their commits
    known = set() if only is Way.PUSH else stored_history(project.store).in_git
    with _opened(project, name, branch, only) as remote:
        exchange = Exchange(project.store, remote, observer)
        exchange.list_remote()
        if only is not Way.PUSH:
            exchange.pull()
        if only is not Way.PULL:
            seen = exchange.files
            exchange.push()
            if only is None and exchange.files != seen:  # others pushed in the meantime
                exchange.pull()
    if exchange.pulled:
        record_history(project, trusted=known)  # git outranks what run files say of a commit
    return exchange


@contextmanager
def _opened(project: Project, name: str, branch: str | None, only: Way | None) -> Iterator[Remote]:
    repository, folder = project.repository, Path(name).expanduser()
    remotes = git(repository.root, "remote").splitlines() if repository else []
    is_url = re.match(r"\w+://|[\w.@-]+:", name) and not folder.exists()
    if name not in remotes and not is_url:
        if not is_repository(folder):
            yield _folder(name, folder, branch, remotes, must_exist=only is Way.PULL)
            return
        name = str(folder.resolve())
    branch = _checked(project, branch)
    with Branch.opened(project.root, repository, name, branch, only is Way.PUSH) as remote:
        yield remote


def _folder(
    name: str, folder: Path, branch: str | None, remotes: list[str], must_exist: bool
) -> Folder:
    if folder.is_file():
        raise UserError(f"{name} is a file; sync takes a git remote or a folder")
    # A misspelt remote must not quietly become a new folder.
    if not folder.exists() and (must_exist or "/" not in name or name.endswith(".git")):
        known = f"git's remotes are {', '.join(remotes)}" if remotes else "git has no remote here"
        advice = "" if "/" in name else f"; a new folder is written like ./{name}"
        raise UserError(f"there is no remote, repository or folder {name!r} ({known}){advice}")
    if branch:
        raise UserError(f"--branch goes with a git remote, and {name} is a folder")
    return Folder(folder)


def _checked(project: Project, branch: str | None) -> str:
    if branch is None:
        return DATA_BRANCH
    try:
        git(project.root, "check-ref-format", f"refs/heads/{branch}")
    except GitError:
        raise UserError(f"--branch {branch!r} is not a name that git allows") from None
    refs = project.repository.refs(project.config.branch) if project.repository else []
    if (branch, RefKind.TRUNK) in {ref[:2] for ref in refs}:
        raise UserError(f"--branch {branch} holds the source; results need a branch of their own")
    return branch
