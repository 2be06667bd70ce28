"""Writing to the store. Each function is one transaction."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from duckdb import DuckDBPyConnection

from results_db.batch import RESULT_COLUMNS, Batch
from results_db.connection import writing
from results_db.records import Commit, Ref, Result, Run
from results_db.units import is_rate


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


def save_progress(path: Path, run: Run, results: Sequence[Result], patient: bool = True) -> None:
    """Store a run that is measuring now. Its newer results replace its older ones.

    This is the one exception to append-only: each round refines a case's figures, and a run
    that is killed must keep the rounds that it finished.
    """
    with writing(path, patient) as db:
        _append(db, Batch.of([(run, results)]), refine=True)


def save_history(
    path: Path,
    commits: Sequence[Commit],
    refs: Sequence[Ref],
    resolved: Mapping[str, str],
    forge: str | None,
) -> None:
    """Record what git knows. `resolved` maps names that results came with to full hashes."""
    with writing(path) as db:
        db.execute("UPDATE kerneltrend SET forge = coalesce(?, forge)", [forge])
        _stage(db, "resolved", {"name": "VARCHAR", "hash": "VARCHAR"}, resolved.items())
        db.execute("UPDATE runs SET commit_hash = hash FROM resolved WHERE commit_hash = name")
        db.execute("DELETE FROM commits WHERE NOT in_git AND hash IN (SELECT name FROM resolved)")
        _stage(
            db,
            "new_commits",
            dict.fromkeys(["hash", "parents", "subject", "author"], "VARCHAR")
            | {"date": "TIMESTAMP"},
            ((c.hash, " ".join(c.parents), c.subject, c.author, c.date) for c in commits),
        )
        db.execute("""
            DELETE FROM commits WHERE hash IN (SELECT hash FROM new_commits);
            INSERT INTO commits
            SELECT hash, if(parents = '', [], string_split(parents, ' ')), subject, author, date,
                   true
            FROM new_commits""")
        _stage(db, "new_refs", dict.fromkeys(["name", "kind", "hash"], "VARCHAR"), refs)
        db.execute("DELETE FROM refs; INSERT INTO refs SELECT * FROM new_refs")


def _stage(
    db: DuckDBPyConnection, name: str, types: Mapping[str, str], rows: Iterable[Sequence[object]]
) -> None:
    """Put rows in a temporary table, through a frame: `executemany` is 40 times slower."""
    db.register("frame", pd.DataFrame(list(rows), columns=list(types), dtype=object))
    columns = ", ".join(f'"{column}"::{kind} AS "{column}"' for column, kind in types.items())
    db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS SELECT {columns} FROM frame")
    db.unregister("frame")


def _append(db: DuckDBPyConnection, batch: Batch, refine: bool = False) -> int:
    _add_runs(db, batch, refine)
    db.register("incoming", batch.results)
    _add_series(db, batch)
    columns = {name: kind for name, kind in RESULT_COLUMNS.items() if name in batch.results}
    db.execute(f"""
        CREATE TEMP VIEW numbered AS
        SELECT run_ids.id AS run_id, series_ids.id AS series_id,
               {", ".join(f"incoming.{name}::{kind} AS {name}" for name, kind in columns.items())}
        FROM incoming
        JOIN run_ids USING (run)
        JOIN series_ids USING (quantity, machine_id)""")
    if refine:
        db.execute("""
            DELETE FROM results USING numbered
            WHERE results.run_id = numbered.run_id AND results.series_id = numbered.series_id""")
    return int(
        db.execute("""
            INSERT INTO results BY NAME
            SELECT * FROM numbered
            ANTI JOIN (FROM results WHERE run_id IN (SELECT id FROM run_ids))
            USING (run_id, series_id)""").fetchall()[0][0]
    )


_RUN_TYPES = {
    "run": "INTEGER",
    "uid": "VARCHAR",
    "derived_uid": "VARCHAR",
    "digest": "VARCHAR",
    "commit_hash": "VARCHAR",
    "commit_date": "TIMESTAMP",
    "subject": "VARCHAR",
    "machine": "VARCHAR",
    "processor": "VARCHAR",
    "versions": "VARCHAR",
    "started": "TIMESTAMP",
    "purpose": "VARCHAR",
    "dirty": "BOOLEAN",
    "suite": "VARCHAR",
    "suite_file": "VARCHAR",
    "suite_hash": "VARCHAR",
    "selection": "VARCHAR",
    "complete": "BOOLEAN",
    "failure": "VARCHAR",
}


def _add_runs(db: DuckDBPyConnection, batch: Batch, refine: bool) -> None:
    """Insert the new runs, and leave every run's id in the temporary table `run_ids`."""
    rows = []
    for index, run in enumerate(batch.runs):
        content = f"{run.commit} {run.machine.name} {run.uid or run.digest}"
        derived = hashlib.blake2b(content.encode(), digest_size=16).hexdigest()
        rows.append((
            index, run.uid or derived, derived, run.digest, run.commit,
            run.commit_date or run.started, run.commit_subject, *run.machine, run.environment,
            run.started, run.purpose.value, run.dirty, run.suite, run.suite_file, run.suite_hash,
            run.selection, run.complete, run.failure,
        ))  # fmt: skip
    _stage(db, "new_runs", _RUN_TYPES, rows)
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
        WHERE commit_hash NOT IN (SELECT hash FROM commits) GROUP BY commit_hash ORDER BY min(run);

        INSERT INTO machines
        SELECT (SELECT count(*) FROM machines) + row_number() OVER (ORDER BY machine, processor), *
        FROM (SELECT machine, processor FROM new_runs EXCEPT SELECT name, processor FROM machines);

        INSERT INTO environments
        SELECT (SELECT count(*) FROM environments) + row_number() OVER (ORDER BY versions), *
        FROM (SELECT versions FROM new_runs EXCEPT SELECT versions FROM environments);

        INSERT INTO runs BY NAME
        SELECT (SELECT count(*) FROM runs) + row_number() OVER (ORDER BY run) AS id,
               machines.id AS machine_id, environments.id AS environment_id,
               new_runs.* EXCLUDE (run, derived_uid, commit_date, subject, machine, processor,
                                   versions)
        FROM new_runs
        JOIN machines ON name = machine AND machines.processor = new_runs.processor
        JOIN environments ON environments.versions = new_runs.versions
        WHERE uid NOT IN (SELECT uid FROM runs);

        CREATE TEMP TABLE run_ids AS
        SELECT run, runs.id, machine_id FROM new_runs JOIN runs USING (uid)""")
    if refine:
        db.execute("""
            UPDATE runs SET complete = new_runs.complete, dirty = new_runs.dirty
            FROM new_runs WHERE runs.uid = new_runs.uid""")


def _add_series(db: DuckDBPyConnection, batch: Batch) -> None:
    """Insert the new series, and leave every one's id in the temporary table `series_ids`."""
    text_columns = ["suite", "kernel", "params", "metric", "unit", "stated", "by_unit"]
    _stage(
        db,
        "quantities",
        {"quantity": "INTEGER"} | dict.fromkeys(text_columns, "VARCHAR"),
        (
            (index, *case, metric, unit, better, "higher" if is_rate(unit) else "lower")
            for index, (case, metric, unit, better) in enumerate(batch.quantities)
        ),
    )
    key = "machine_id, suite, kernel, params, metric, unit"
    db.execute(f"""
        CREATE TEMP TABLE wanted AS
        FROM (SELECT DISTINCT quantity, machine_id FROM incoming JOIN run_ids USING (run))
        JOIN quantities USING (quantity);

        INSERT INTO series
        SELECT (SELECT count(*) FROM series) + row_number() OVER (ORDER BY {key}), *
        FROM (SELECT DISTINCT {key}, by_unit FROM wanted ANTI JOIN series USING ({key}));

        CREATE TEMP TABLE series_ids AS
        SELECT quantity, machine_id, id, stated FROM wanted JOIN series USING ({key});

        UPDATE series SET better = stated FROM series_ids
        WHERE series.id = series_ids.id AND better <> stated""")
