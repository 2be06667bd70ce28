"""The store's tables and the migrations between their versions."""

from duckdb import CatalogException, DuckDBPyConnection

# No indexes or keys: they would take twenty times the space of the results. The writer keeps
# ids unique, inside transactions that exclude all other processes.
_VERSION_1 = """
CREATE TABLE kerneltrend (schema_version INTEGER NOT NULL, forge VARCHAR);
INSERT INTO kerneltrend VALUES (0, NULL);

CREATE TABLE commits (
    hash VARCHAR NOT NULL, parents VARCHAR[] NOT NULL, subject VARCHAR NOT NULL,
    author VARCHAR NOT NULL, date TIMESTAMP, in_git BOOLEAN NOT NULL
);
CREATE TABLE refs (name VARCHAR NOT NULL, kind VARCHAR NOT NULL, commit_hash VARCHAR NOT NULL);
CREATE TABLE machines (id INTEGER NOT NULL, name VARCHAR NOT NULL, processor VARCHAR NOT NULL);
CREATE TABLE environments (id INTEGER NOT NULL, versions VARCHAR NOT NULL);
CREATE TABLE runs (
    id INTEGER NOT NULL, uid VARCHAR NOT NULL, commit_hash VARCHAR NOT NULL,
    machine_id INTEGER NOT NULL, environment_id INTEGER NOT NULL, started TIMESTAMP,
    purpose VARCHAR NOT NULL, dirty BOOLEAN NOT NULL, suite VARCHAR, suite_file VARCHAR,
    suite_hash VARCHAR, selection VARCHAR, complete BOOLEAN NOT NULL, failure VARCHAR,
    digest VARCHAR, pulled BOOLEAN NOT NULL
);
CREATE TABLE series (
    id INTEGER NOT NULL, machine_id INTEGER NOT NULL, suite VARCHAR NOT NULL,
    kernel VARCHAR NOT NULL, params VARCHAR NOT NULL, metric VARCHAR NOT NULL,
    unit VARCHAR NOT NULL, better VARCHAR NOT NULL
);
CREATE TABLE results (
    run_id INTEGER NOT NULL, series_id INTEGER NOT NULL, status VARCHAR NOT NULL, value DOUBLE,
    reason VARCHAR, spread DOUBLE, flops DOUBLE, bytes DOUBLE, checked BOOLEAN, timer VARCHAR,
    calls BIGINT, version VARCHAR, telemetry VARCHAR, rounds DOUBLE[], samples DOUBLE[]
);

CREATE TABLE cluster_runs (
    uid VARCHAR NOT NULL, started TIMESTAMP NOT NULL, machine VARCHAR NOT NULL,
    processor VARCHAR NOT NULL, backend VARCHAR NOT NULL, flops BIGINT NOT NULL,
    iterations INTEGER NOT NULL, environment VARCHAR NOT NULL
);
CREATE TABLE cluster_ranks (
    uid VARCHAR NOT NULL, benchmark VARCHAR NOT NULL, datatype VARCHAR NOT NULL,
    rank INTEGER NOT NULL, node VARCHAR NOT NULL, socket INTEGER, core INTEGER, celsius DOUBLE,
    clock_mhz DOUBLE, times DOUBLE[] NOT NULL
);

CREATE VIEW measurements AS
SELECT runs.commit_hash AS "commit", machines.name AS machine, series.suite, kernel, params,
       value, unit, metric, status, runs.uid AS run, runs.started AS date, reason, better,
       spread, flops, bytes, checked, timer, calls, purpose, dirty, processor,
       environments.versions AS environment, version, telemetry, rounds, samples
FROM results
JOIN runs ON runs.id = run_id
JOIN series ON series.id = series_id
JOIN machines ON machines.id = runs.machine_id
JOIN environments ON environments.id = environment_id;
"""

_VERSION_2 = """
CREATE TABLE explanations (
    uid VARCHAR NOT NULL, started TIMESTAMP NOT NULL, document VARCHAR NOT NULL
);
"""

# Script N takes a store from version N to N + 1. A released script never changes.
MIGRATIONS = [_VERSION_1, _VERSION_2]
_ONLY_NEW_TABLES = {_VERSION_2}


def first_columns(table: str) -> dict[str, str]:
    """A table's columns and their types as version 1 created them."""
    definition = _VERSION_1.partition(f"CREATE TABLE {table} (")[2].partition(");")[0]
    return {name: kind for name, kind, *_ in map(str.split, definition.split(","))}


def stored_version(db: DuckDBPyConnection) -> int | None:
    """The file's schema version: 0 for an empty database, None for somebody else's."""
    try:
        return int(db.execute("SELECT schema_version FROM kerneltrend").fetchall()[0][0])
    except CatalogException:  # only now list the tables, which takes longer than most queries
        return None if db.execute("FROM duckdb_tables()").fetchall() else 0


def read_as_current(db: DuckDBPyConnection, version: int) -> bool:
    """Whether a store can be read without migrating it. Tables that it lacks then read as empty."""
    if not _ONLY_NEW_TABLES.issuperset(MIGRATIONS[version:]):
        return False
    for script in MIGRATIONS[version:]:
        db.execute(script.replace("CREATE TABLE", "CREATE TEMP TABLE"))
    return True


def migrate(db: DuckDBPyConnection, version: int) -> None:
    """Bring a store up to date, wholly or not at all."""
    db.begin()
    for script in MIGRATIONS[version:]:
        db.execute(script)
    db.execute(f"UPDATE kerneltrend SET schema_version = {len(MIGRATIONS)}")
    db.commit()
