"""Moving staged rows into the tables, within the caller's transaction."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from duckdb import DuckDBPyConnection

from results_db.model.batch import RESULT_COLUMNS
from results_db.model.metrics import metric_named
from results_db.model.names import storable
from results_db.model.records import Commit, Quantity

# What describes a run, with names in place of this store's ids.
RUN_COLUMNS = {
    "uid": "VARCHAR",
    "digest": "VARCHAR",
    "commit_hash": "VARCHAR",
    "machine": "VARCHAR",
    "processor": "VARCHAR",
    "versions": "VARCHAR",
    "started": "TIMESTAMP",
    "purpose": "VARCHAR",
    "dirty": "BOOLEAN",
    "run_suite": "VARCHAR",
    "suite_file": "VARCHAR",
    "suite_hash": "VARCHAR",
    "selection": "VARCHAR",
    "complete": "BOOLEAN",
    "failure": "VARCHAR",
}


def stage(
    db: DuckDBPyConnection, name: str, types: Mapping[str, str], rows: Iterable[Sequence[object]]
) -> None:
    """Put rows in a temporary table, through a frame: `executemany` is 40 times slower."""
    cells = [list(map(storable, row)) for row in rows]
    db.register("frame", pd.DataFrame(cells, columns=list(types), dtype=object))
    columns = ", ".join(f'"{column}"::{kind} AS "{column}"' for column, kind in types.items())
    db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS SELECT {columns} FROM frame")
    db.unregister("frame")


def stage_quantities(db: DuckDBPyConnection, quantities: Iterable[Quantity]) -> None:
    texts = ["suite", "kernel", "params", "metric", "unit", "stated", "by_unit"]
    rows = (
        (at, *case, metric, unit, better and str(better), metric_named(metric, unit).better.value)
        for at, (case, metric, unit, better) in enumerate(quantities)
    )
    stage(db, "quantities", {"quantity": "INTEGER"} | dict.fromkeys(texts, "VARCHAR"), rows)


def add_commits(db: DuckDBPyConnection, commits: Iterable[Commit]) -> None:
    """In their order. They replace what the store knew of them."""
    texts = dict.fromkeys(["hash", "parents", "subject", "author"], "VARCHAR")
    rows = ((c.hash, " ".join(c.parents), c.subject, c.author, c.date, c.in_git) for c in commits)
    stage(db, "new_commits", texts | {"date": "TIMESTAMP", "in_git": "BOOLEAN"}, rows)
    db.execute("""
        DELETE FROM commits WHERE hash IN (SELECT hash FROM new_commits);
        INSERT INTO commits
        SELECT * REPLACE (if(parents = '', [], string_split(parents, ' ')) AS parents)
        FROM new_commits""")


def append_staged(db: DuckDBPyConnection, columns: Iterable[str], refine: bool) -> int:
    """Add what is new, and return the number of results added.

    `incoming` holds the results, with these columns. Its `run` and `quantity` refer to the
    temporary tables `new_runs` and `quantities`. With `refine` they replace stored ones.
    """
    _add_runs(db, refine)
    _add_series(db)
    cells = ", ".join(f"incoming.{name}::{RESULT_COLUMNS[name]} AS {name}" for name in columns)
    db.execute(f"""
        CREATE TEMP VIEW numbered AS
        SELECT run_ids.id AS run_id, series_ids.id AS series_id, {cells}
        FROM incoming
        JOIN run_ids USING (run)
        JOIN series_ids USING (quantity, machine_id)""")
    if refine:
        db.execute("""
            DELETE FROM results USING numbered
            WHERE results.run_id = numbered.run_id AND results.series_id = numbered.series_id""")
    added = db.execute("""
        INSERT INTO results BY NAME
        SELECT * FROM numbered
        ANTI JOIN (FROM results WHERE run_id IN (SELECT id FROM run_ids))
        USING (run_id, series_id)""")
    return int(added.fetchall()[0][0])


def _add_runs(db: DuckDBPyConnection, refine: bool) -> None:
    """Insert the new runs, and leave every run's id in the temporary table `run_ids`."""
    db.execute("""
        INSERT INTO machines
        SELECT (SELECT count(*) FROM machines) + row_number() OVER (ORDER BY machine, processor), *
        FROM (SELECT machine, processor FROM new_runs EXCEPT SELECT name, processor FROM machines);

        INSERT INTO environments
        SELECT (SELECT count(*) FROM environments) + row_number() OVER (ORDER BY versions), *
        FROM (SELECT versions FROM new_runs EXCEPT SELECT versions FROM environments);

        INSERT INTO runs BY NAME
        SELECT (SELECT count(*) FROM runs) + row_number() OVER (ORDER BY run) AS id,
               machines.id AS machine_id, environments.id AS environment_id, run_suite AS suite,
               uid, digest, commit_hash, started, purpose, dirty, suite_file, suite_hash,
               selection, complete, failure, pulled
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


def _add_series(db: DuckDBPyConnection) -> None:
    """Insert the new series, and leave every one's id in the temporary table `series_ids`."""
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
