"""The views that give each stored result its series, commit and setting."""

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from results_db.model.decisions import Decisions
from results_db.model.non_results import no_result
from results_db.model.records import Case, Machine
from results_db.model.trends import (
    STATUSES,
    WORK_TREE,
    SeriesKey,
)
from results_db.store.appending import stage

_UNUSED = "coalesce(regexp_extract(telemetry, '(?:^|;)unused=([^;]*)', 1), '')"


def renamed_series(
    db: DuckDBPyConnection, decisions: Decisions
) -> tuple[dict[SeriesKey, bool], set[str]]:
    """Each series under today's name, with whether higher is better; and the stored names.

    The view `renumbered` maps stored ids to places among these series.
    """
    rows = db.execute("""
        SELECT series.id, suite, kernel, params, metric, unit, better = 'higher', name, processor
        FROM series JOIN machines ON machines.id = machine_id ORDER BY series.id""").fetchall()
    directions: dict[SeriesKey, bool] = {}
    places: dict[SeriesKey, int] = {}
    numbers = []
    for _, suite, kernel, params, metric, unit, higher, name, processor in rows:
        case = decisions.case(Case(suite, kernel, params))
        key = SeriesKey(case, metric, unit, decisions.machine(Machine(name, processor)))
        directions.setdefault(key, decisions.higher_is_better(case, metric, higher))
        numbers.append(places.setdefault(key, len(places)))
    columns = {"series_id": [row[0] for row in rows], "number": numbers}
    db.register("renumbered", pd.DataFrame(columns, dtype=np.int32))
    _mend_non_results(db, {row[4:6] for row in rows})
    return directions, {name for row in rows for name in (row[1], f"{row[1]}/{row[2]}", *row[7:])}


def _mend_non_results(db: DuckDBPyConnection, metrics: set[tuple[str, str]]) -> None:
    """The first release stored zero times and rates as results. The view `mended` voids them."""
    rows = [
        (metric, unit, sign, found[0].value, found[1])
        for metric, unit in metrics
        for sign in (0, -1)
        if (found := no_result(metric, unit, sign))
    ]
    any_at_all = db.execute("SELECT 1 FROM results WHERE value <= 0 LIMIT 1").fetchall()
    if not (rows and any_at_all):
        db.execute("CREATE TEMP VIEW mended AS FROM results")
        return
    types = {"metric": "TEXT", "unit": "TEXT", "sign": "INTEGER", "new": "TEXT", "why": "TEXT"}
    stage(db, "non_results", types, rows)
    db.execute("""
        CREATE TEMP VIEW mended AS
        SELECT results.* REPLACE (coalesce(new, status) AS status, coalesce(why, reason) AS reason,
                                  if(new IS NULL, value, NULL) AS value)
        FROM results
        LEFT JOIN (FROM series JOIN non_results USING (metric, unit))
               ON id = series_id AND sign = sign(value)""")


def place_results(db: DuckDBPyConnection, edits_on: str | None) -> None:
    """Make the view `placed`: the results that trends are made of, with their places in them."""
    db.execute(
        f"""
        CREATE TEMP TABLE trend_runs AS
        SELECT runs.id AS run_id, position::INTEGER AS position, versions, dirty, started,
               uid IN (SELECT uid::VARCHAR FROM excluded) AS set_aside,
               purpose = 'bisect' AS of_bisection,
               if(started IS NULL AND NOT pulled, runs.id, 0) AS local_order,
               (dense_rank() OVER (ORDER BY versions))::INTEGER AS environment,
               (row_number() OVER (ORDER BY started NULLS FIRST, position, uid))::INTEGER AS turn
        FROM runs
        JOIN positions ON hash::VARCHAR = if(dirty, '{WORK_TREE}', commit_hash)
        JOIN environments ON environments.id = environment_id
        WHERE purpose <> 'comparison' AND (NOT dirty OR commit_hash = ? AND NOT pulled)""",
        [edits_on],
    )
    # Each edit is other code, so only the newest counts.
    newest_edit = "QUALIFY NOT dirty OR turn = max(turn) OVER (PARTITION BY number, dirty)"
    db.execute(f"""
        CREATE TEMP TABLE settings AS
        SELECT *, (row_number() OVER (ORDER BY environment, timer, version, unused) - 1)::INTEGER
                  AS setting
        FROM (SELECT DISTINCT environment, versions, coalesce(timer, '') AS timer,
                     coalesce(version, '') AS version, {_UNUSED} AS unused
              FROM results JOIN trend_runs USING (run_id));

        CREATE TEMP VIEW placed AS
        SELECT results.* REPLACE (
                   (list_position({[status.value for status in STATUSES]}, status) - 1)::UTINYINT
                   AS status, number AS series_id),
               position, turn, setting, of_bisection AND NOT set_aside AS trial,
               of_bisection OR set_aside AS excluded
        FROM mended AS results
        JOIN renumbered USING (series_id)
        JOIN trend_runs USING (run_id)
        JOIN settings ON settings.environment = trend_runs.environment
                     AND settings.timer = coalesce(results.timer, '')
                     AND settings.version = coalesce(results.version, '')
                     AND settings.unused = {_UNUSED}
        {newest_edit if edits_on else ""}""")
