"""Keeping the store's copy of the git history current, so that a site needs no repository."""

import logging
import re
from collections.abc import Collection

from kerneltrend.project import Project
from results_db.model.errors import UnavailableError
from results_db.model.forge import web_address
from results_db.model.records import RefKind
from results_db.store.queries import stored_history
from results_db.store.writing import save_history

_BRIEF_WAIT_S = 4.0


def record_history(
    project: Project,
    new_commits: Collection[str] = (),
    optional: bool = False,
    trusted: Collection[str] | None = None,
) -> None:
    """Store the trunk, the refs, and the ancestry of every commit that has or will get results.

    It is `optional` for commands that only show results: a read-only store must not stop them.
    If only some stored commits are `trusted`, git describes the others anew.
    """
    repository = project.repository
    if repository is None:
        return
    stored = stored_history(project.store)
    names = {*stored.measured, *new_commits}
    refs = repository.refs(project.config.branch)
    # Only tags and hashes: a branch of that name today says nothing about an old result.
    tags = {ref.name for ref in refs if ref.kind is RefKind.TAG}
    resolved = repository.resolve(n for n in names if n in tags or re.fullmatch("[0-9a-f]{7,}", n))
    if not resolved:  # this repository has nothing to do with the store
        return
    tips = {*resolved.values(), *(ref.commit for ref in refs if ref.kind is RefKind.TRUNK)}
    commits = repository.commits_behind(tips, stored.in_git if trusted is None else trusted)
    renamed = {name: full for name, full in resolved.items() if name != full}
    forge = web_address(repository.origin())
    if commits or renamed or set(refs) != stored.refs or forge not in (None, stored.forge):
        try:
            wait_s = _BRIEF_WAIT_S if optional else None
            save_history(project.store, commits, refs, renamed, forge, wait_s)
        except UnavailableError as error:
            if not optional:
                raise
            logging.getLogger(__name__).warning("using git's history as last stored: %s", error)
