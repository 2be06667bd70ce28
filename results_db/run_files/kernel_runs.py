"""Runs of kernels in run files: a row for each result, or one without a kernel if there is none."""

from collections.abc import Iterator
from operator import itemgetter

from duckdb import DuckDBPyConnection

from results_db.model.batch import RESULT_COLUMNS
from results_db.model.metrics import Direction, metric_named
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Commit, Purpose, Quantity, Status
from results_db.run_files.kind import RunKind
from results_db.run_files.lineages import from_json, lineage, to_json
from results_db.store import appending
from results_db.store.queries import stored_commits

_SERIES = "suite, kernel, params, metric, unit"
_FIGURES = ("spread", "flops", "bytes")


def _all_finite(column: str) -> str:
    """NaN counts as the largest number."""
    return f"""(coalesce(len({column}), 0) = 0 OR list_count({column}) = len({column})
                AND isfinite(list_min({column})) AND isfinite(list_max({column})))"""


class KernelRuns(RunKind):
    name = "run"
    columns = (
        appending.RUN_COLUMNS
        | dict.fromkeys(["commits", *_SERIES.split(", "), "better"], "VARCHAR")
        | RESULT_COLUMNS
    )
    order = _SERIES
    row_bytes = """200 + coalesce(strlen(reason), 0) + coalesce(strlen(telemetry), 0)
                   + 8 * coalesce(len(samples), 0) + 8 * coalesce(len(rounds), 0)"""
    # A failure ends a case and drops its rounds, so it must count as more progress than they did.
    progress_query = """
        SELECT uid, complete, if(complete, count(run_id), count(run_id) + coalesce(
                   sum(if(status <> 'ok', 1000, len(rounds))), 0)), 1000 * count(*)
        FROM runs LEFT JOIN results ON run_id = runs.id GROUP BY runs.id, uid, complete
        ORDER BY runs.id"""
    is_valid = f"""
        commit_hash <> '' AND machine <> '' AND processor || versions || commits IS NOT NULL
        AND dirty IS NOT NULL AND complete IS NOT NULL
        AND purpose IN {tuple(each.value for each in Purpose)}
        AND (kernel IS NULL OR suite || params || metric || unit IS NOT NULL
             AND better IN {tuple(each.value for each in Direction)}
             AND status IN {tuple(each.value for each in Status)}
             AND if(status = 'ok', isfinite(value), value IS NULL)
             AND {" AND ".join(f"coalesce(isfinite({name}), true)" for name in _FIGURES)}
             AND {" AND ".join(map(_all_finite, ("rounds", "samples")))})"""

    def select_outgoing(self, db: DuckDBPyConnection) -> str:
        commits = {commit.hash: commit for commit in stored_commits(db)}
        places = {name: i for i, name in enumerate(n for n, c in commits.items() if not c.in_git)}
        rows = db.execute("SELECT commit_hash, uid IN (FROM leaving) FROM runs").fetchall()
        measured = {name for name, _ in rows}
        leaving = {name for name, is_leaving in rows if is_leaving}
        lineages = ((name, to_json(lineage(name, commits, measured), places)) for name in leaving)
        appending.stage(db, "lineages", {"commit_hash": "VARCHAR", "commits": "VARCHAR"}, lineages)
        return f"""
            SELECT runs.* EXCLUDE (suite), runs.suite AS run_suite, name AS machine, processor,
                   versions, commits, series.suite, kernel, params, metric, unit, better,
                   {", ".join(RESULT_COLUMNS)}
            FROM runs
            JOIN leaving USING (uid)
            JOIN lineages USING (commit_hash)
            JOIN machines ON machines.id = runs.machine_id
            JOIN environments ON environments.id = environment_id
            LEFT JOIN (FROM results SEMI JOIN (FROM runs JOIN leaving USING (uid)) ON id = run_id)
                   ON run_id = runs.id
            LEFT JOIN series ON series.id = series_id"""

    def store_arrived(self, db: DuckDBPyConnection) -> None:
        db.execute(f"""
            CREATE TEMP TABLE new_runs AS SELECT DISTINCT ON (uid)
                file AS run, true AS pulled, commits, {", ".join(appending.RUN_COLUMNS)}
            FROM arrived WHERE file_row_number = 0 ORDER BY file DESC""")
        _store_commits(db)
        _check_telemetry(db)
        appending.stage_quantities(db, _quantities(db))
        db.execute(f"""
            CREATE TEMP VIEW incoming AS
            SELECT run, quantity, {", ".join(RESULT_COLUMNS)} FROM arrived
            JOIN (SELECT uid, run FROM new_runs) USING (uid)
            JOIN quantities USING ({_SERIES})
            SEMI JOIN (SELECT max(file::BIGINT << 32 | file_row_number) AS latest
                       FROM arrived GROUP BY uid, {_SERIES})
                   ON latest = file::BIGINT << 32 | file_row_number""")
        known = db.execute("SELECT 1 FROM new_runs JOIN runs USING (uid) LIMIT 1").fetchall()
        appending.append_staged(db, RESULT_COLUMNS, refine=bool(known))


def _store_commits(db: DuckDBPyConnection) -> None:
    in_git = dict(db.execute("SELECT hash, in_git FROM commits").fetchall())
    new: dict[str, tuple[int, Commit]] = {}
    runs = db.execute("SELECT commit_hash, commits, versions FROM new_runs ORDER BY run").fetchall()
    for own, text, versions in runs:
        parse_pairs(versions)  # raises ValueError if they are malformed
        for place, commit in from_json(text):
            if commit.hash not in in_git or commit.in_git > in_git[commit.hash]:
                in_git[commit.hash], new[commit.hash] = commit.in_git, (place, commit)
        if own not in in_git:
            raise ValueError("it does not describe its commit")
    appending.add_commits(db, (commit for _, commit in sorted(new.values(), key=itemgetter(0))))


def _check_telemetry(db: DuckDBPyConnection) -> None:
    """There is one for nearly every row, so only unusual ones go to the parser."""
    plain = r"[a-z_]+=[^;\\]*(;[a-z_]+=[^;\\]*)*"
    keys = "regexp_extract_all(telemetry, '(?:^|;)([a-z_]+)=', 1)"
    for (text,) in db.execute(f"""
        SELECT DISTINCT telemetry FROM arrived
        WHERE NOT regexp_full_match(telemetry, '{plain}') OR list_unique({keys}) < len({keys})
        """).fetchall():
        parse_pairs(text)


def _quantities(db: DuckDBPyConnection) -> Iterator[Quantity]:
    """A direction that its unit does not imply was stated by somebody, so it is kept."""
    for suite, kernel, params, metric, unit, directions in db.execute(f"""
        SELECT {_SERIES}, list(DISTINCT better) FROM arrived WHERE kernel IS NOT NULL GROUP BY ALL
        """).fetchall():
        parse_pairs(params)
        usual = metric_named(metric, unit).better
        stated = next((each for each in directions if each != usual), None)
        yield Quantity(Case(suite, kernel, params), metric, unit, stated)
