"""Writing to the store. Each function is one transaction."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from results_db.model.batch import RESULT_COLUMNS, Batch
from results_db.model.records import Commit, Ref, Result, Run
from results_db.store import appending
from results_db.store.connection import writing


class Added(NamedTuple):
    results: int
    known: int  # results that the store held already


def prepare(path: Path) -> None:
    """Create or migrate the store, and find out before any work whether it can be written."""
    with writing(path):
        pass


def add_batches(path: Path, batches: Sequence[Batch]) -> Added:
    """Append finished runs, leaving out whatever the store already holds."""
    joined = Batch.joined(batches)
    with writing(path) as db:
        added = _append(db, joined)
    return Added(added, sum(len(batch.results) for batch in batches) - added)


def save_progress(
    path: Path, run: Run, results: Sequence[Result], wait_s: float | None = None
) -> None:
    """Store a run that is measuring now. Its newer results replace its older ones.

    This is the one exception to append-only: each round refines a case's figures, and a run
    that is killed must keep the rounds that it finished.
    """
    with writing(path, wait_s) as db:
        _append(db, Batch.of([(run, results)]), refine=True)


def save_together(path: Path, runs: Sequence[tuple[Run, Sequence[Result]]]) -> None:
    """Store finished runs that make sense only beside each other."""
    with writing(path) as db:
        _append(db, Batch.of(runs), refine=True)


def save_history(
    path: Path,
    commits: Sequence[Commit],
    refs: Sequence[Ref],
    resolved: Mapping[str, str],
    forge: str | None,
    wait_s: float | None,
) -> None:
    """Record what git knows. `resolved` maps names that results came with to full hashes."""
    with writing(path, wait_s) as db:
        db.execute("UPDATE kerneltrend SET forge = coalesce(?, forge)", [forge])
        appending.stage(db, "resolved", {"name": "VARCHAR", "hash": "VARCHAR"}, resolved.items())
        db.execute("UPDATE runs SET commit_hash = hash FROM resolved WHERE commit_hash = name")
        db.execute("DELETE FROM commits WHERE NOT in_git AND hash IN (SELECT name FROM resolved)")
        appending.add_commits(db, commits)
        rows = (tuple(map(str, ref)) for ref in refs)
        appending.stage(db, "new_refs", dict.fromkeys(["name", "kind", "hash"], "VARCHAR"), rows)
        db.execute("DELETE FROM refs; INSERT INTO refs SELECT * FROM new_refs")


def _append(db: DuckDBPyConnection, batch: Batch, refine: bool = False) -> int:
    _stage_runs(db, batch.runs)
    appending.stage_quantities(db, batch.quantities)
    db.register("incoming", batch.results)
    return appending.append_staged(db, [n for n in RESULT_COLUMNS if n in batch.results], refine)


_RUN_TYPES = appending.RUN_COLUMNS | {
    "run": "INTEGER",
    "derived_uid": "VARCHAR",
    "commit_date": "TIMESTAMP",
    "subject": "VARCHAR",
    "pulled": "BOOLEAN",
}


def _stage_runs(db: DuckDBPyConnection, runs: Sequence[Run]) -> None:
    rows = []
    for index, run in enumerate(runs):
        content = f"{run.commit} {run.machine.name} {run.uid or run.digest}"
        derived = hashlib.blake2b(content.encode(), digest_size=16).hexdigest()
        rows.append((
            run.uid or derived, run.digest, run.commit, *run.machine, run.environment, run.started,
            run.purpose.value, run.dirty, run.suite, run.suite_file, run.suite_hash, run.selection,
            run.complete, run.failure,
            index, derived, run.commit_date or run.started, run.commit_subject, False,
        ))  # fmt: skip
    appending.stage(db, "new_runs", _RUN_TYPES, rows)
    db.execute("""
        -- An export that was edited to another commit or machine is no longer that run.
        UPDATE new_runs SET uid = derived_uid FROM runs JOIN machines ON machines.id = machine_id
        WHERE runs.uid = new_runs.uid
          AND (name <> machine OR NOT starts_with(runs.commit_hash, new_runs.commit_hash));

        -- A file seen before its short hashes could be resolved has the same digests.
        UPDATE new_runs SET uid = runs.uid FROM runs
        WHERE runs.digest = new_runs.digest AND runs.commit_hash = new_runs.commit_hash;

        INSERT INTO commits
        SELECT commit_hash, [], max(subject), '', min(commit_date), false FROM new_runs
        WHERE commit_hash NOT IN (SELECT hash FROM commits) GROUP BY commit_hash ORDER BY min(run)
        """)
