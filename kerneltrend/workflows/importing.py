"""Bringing result files into the store."""

import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from collector.importers.long_csv import read_long_csv
from kerneltrend.project import Project
from kerneltrend.workflows.git_history import record_history
from results_db.batch import Batch
from results_db.errors import UserError
from results_db.records import Machine, Run
from results_db.store import Added, add_batch

_UNNAMED_MACHINE = "unnamed"


class ImportReport(NamedTuple):
    label: str
    added: Added
    commits: int
    notes: list[str]


def import_file(
    project: Project, path: Path, commit: str | None, machine: str | None
) -> ImportReport:
    """Store all of a file, or nothing of it. The path `-` is standard input."""
    label = "standard input" if str(path) == "-" else str(path)
    if path.is_file():
        batch, notes = read_long_csv(path, label)
    else:  # a pipe can be read only once
        with tempfile.NamedTemporaryFile() as copy:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
                shutil.copyfileobj(stream, copy)
            copy.flush()
            batch, notes = read_long_csv(Path(copy.name), label)
    runs = _with_machines(_with_commits(project, batch, commit, label, notes), machine, notes)
    commits = {run.commit for run in runs}
    added = add_batch(project.store, replace(batch, runs=runs))
    record_history(project)
    return ImportReport(label, added, len(commits), notes)


def _with_commits(
    project: Project, batch: Batch, given: str | None, label: str, notes: list[str]
) -> list[Run]:
    """Runs with full hashes, wherever the repository knows their commits."""
    names = {run.commit for run in batch.runs}
    default = given or "HEAD"
    full = project.repository.resolve({*names, default}) if project.repository else {}
    if "" in names:
        if default not in full and not re.fullmatch("[0-9a-f]{7,64}", default):
            raise UserError(
                f"--commit {given}: git knows no such commit here"
                if given
                else f"{label} names no commit, and there is no HEAD here; give --commit HASH"
            )
        full[""] = full.get(default, default)
        notes.append(f"the file names no commit, so it was filed under {default} ({full[''][:10]})")
    elif given:
        notes.append("the file names its own commits, so --commit was not used")
    if unknown := sorted(names - full.keys()):
        notes.append(
            f"{len(unknown):,} of its commits (such as {unknown[0][:12]}) are in no repository "
            "here; they keep the file's order until one is"
        )
    return [replace(run, commit=full.get(run.commit, run.commit)) for run in batch.runs]


def _with_machines(runs: list[Run], given: str | None, notes: list[str]) -> list[Run]:
    names = {run.machine.name for run in runs}
    if not given and "" in names:
        notes.append(
            f"the file names no machine, so it is {_UNNAMED_MACHINE!r}; --machine names it"
        )

    def renamed(run: Run) -> Run:
        name, processor = run.machine
        if not given or given == name:
            return replace(run, machine=Machine(name or _UNNAMED_MACHINE, processor))
        # Several machines under one name must still be several histories.
        kept_apart = processor or (name if len(names) > 1 else "")
        return replace(run, machine=Machine(given, kept_apart), uid=None)

    return [renamed(run) for run in runs]
