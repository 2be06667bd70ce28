"""Small look-ups in the store."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from results_db.connection import reading
from results_db.records import Case, Machine, Ref

_CLEAN_RUNS = """
    SELECT runs.* FROM runs JOIN machines ON machines.id = machine_id
    WHERE name = $1 AND processor = $2 AND NOT dirty AND purpose <> 'comparison'"""


class StoredHistory(NamedTuple):
    in_git: set[str]
    measured: set[str]
    refs: set[Ref]


class StoredAtCommit(NamedTuple):
    selections: set[str]  # those that a run carried out to the end
    failures: set[str]


def load_measurements(path: Path) -> pd.DataFrame:
    with reading(path) as db:
        return db.execute("FROM measurements").df()


def stored_history(path: Path) -> StoredHistory:
    if not path.exists():
        return StoredHistory(set(), set(), set())
    with reading(path) as db:
        return StoredHistory(
            {name for (name,) in db.execute("SELECT hash FROM commits WHERE in_git").fetchall()},
            {name for (name,) in db.execute("SELECT DISTINCT commit_hash FROM runs").fetchall()},
            {Ref(*row) for row in db.execute("FROM refs").fetchall()},
        )


def stored_at_commits(path: Path, machine: Machine, suite: str) -> dict[str, StoredAtCommit]:
    """How far the clean runs of a suite got, by commit."""
    stored: dict[str, StoredAtCommit] = defaultdict(lambda: StoredAtCommit(set(), set()))
    with reading(path) as db:
        for commit, selection, failure in db.execute(
            f"SELECT commit_hash, selection, failure FROM ({_CLEAN_RUNS}) "
            "WHERE complete AND suite = $3",
            [*machine, suite],
        ).fetchall():
            if failure is None:
                stored[commit].selections.add(selection)
            else:
                stored[commit].failures.add(failure)
    return stored


def stored_cases(path: Path, machine: Machine, commit: str) -> set[Case]:
    """The cases measured at a commit. A failed build measured none: it may work next time."""
    with reading(path) as db:
        rows = db.execute(
            f"""SELECT DISTINCT suite, kernel, params FROM results
                JOIN series ON series.id = series_id
                WHERE run_id IN (
                    SELECT id FROM ({_CLEAN_RUNS}) WHERE commit_hash = $3 AND failure IS NULL)""",
            [*machine, commit],
        ).fetchall()
    return {Case(*row) for row in rows}
