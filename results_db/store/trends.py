"""Reading the store as series of points, in the order of the commit history."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from results_db.model.decisions import Decisions
from results_db.model.history import History, arrange
from results_db.model.records import Commit, Machine
from results_db.model.trends import (
    WORK_TREE,
    RunSummary,
    Series,
    SeriesKey,
    Setting,
    Trends,
    felt_environments,
)
from results_db.stats.environments import in_sequence
from results_db.store.connection import reading
from results_db.store.placing import place_results, renamed_series
from results_db.store.points import point_columns
from results_db.store.queries import stored_commits, stored_refs
from results_db.store.references import load_references
from results_db.store.repeats import add_repeats
from results_db.store.roofs import load_roofs
from results_db.store.trials import load_trials

_Marks = dict[tuple[int, int, bool, bool], tuple[str | None, bool]]
_BUSY = "(starts_with(telemetry, 'busy=') OR contains(telemetry, ';busy='))"


def load_trends(
    path: Path, decisions: Decisions | None = None, edits_on: str | None = None
) -> Trends:
    """With `edits_on`, the newest results of edits to that commit follow it, as WORK_TREE."""
    decisions = decisions or Decisions()
    with reading(path) as db:
        runs = _runs(db, decisions)
        commits, measured = stored_commits(db), {run.commit for run in runs}
        if edits_on and edits_on in measured:
            commits.append(Commit(WORK_TREE, (edits_on,)))
            measured.add(WORK_TREE)
        forge = db.execute("SELECT forge FROM kerneltrend").fetchall()[0][0]
        history = arrange(commits, stored_refs(db), measured)
        hashes = pd.Series([commit.hash for commit in history.commits], dtype=object)
        db.register("positions", pd.DataFrame({"hash": hashes, "position": range(len(hashes))}))
        excluded = pd.Series([run.uid for run in runs if run.excluded], dtype=object)
        db.register("excluded", pd.DataFrame({"uid": excluded}))
        directions, stored_names = renamed_series(db, decisions)
        keys = list(directions)
        place_results(db, edits_on)
        settings, series = _series(db, history, directions)
        trials, arrivals = load_trials(db, history, keys), _arrivals(db)
        references, roofs = load_references(db, keys), load_roofs(db, decisions)
    series.sort(key=Series.sort_key)
    return Trends(
        history,
        series,
        settings,
        runs,
        decisions,
        forge,
        trials,
        arrivals,
        stored_names,
        references,
        roofs,
    )


def _runs(db: DuckDBPyConnection, decisions: Decisions) -> list[RunSummary]:
    rows = db.execute(f"""
        SELECT commit_hash, name, processor, versions, started, purpose, dirty, complete, suite,
               failure, coalesce(results, 0), coalesce(throttled, 0), uid, coalesce(busy, 0)
        FROM runs
        JOIN machines ON machines.id = machine_id
        JOIN environments ON environments.id = environment_id
        LEFT JOIN (SELECT run_id, count(*) AS results,
                          count(*) FILTER (contains(telemetry, 'throttle')) AS throttled,
                          count(*) FILTER ({_BUSY}) AS busy
                   FROM results GROUP BY 1) ON run_id = runs.id
        ORDER BY started NULLS FIRST, uid""").fetchall()
    runs = [
        RunSummary(commit, decisions.machine(Machine(name, model)), *rest)
        for commit, name, model, *rest in rows
    ]
    return [
        run._replace(excluded=decisions.exclusion(run.uid, run.commit, run.machine)) for run in runs
    ]


def _arrivals(db: DuckDBPyConnection) -> NDArray[np.int64]:
    """By date. Runs without one go by when this store got them, if it did not pull them."""
    ranks = db.execute("""
        SELECT row_number() OVER (ORDER BY started NULLS FIRST, local_order, turn) AS arrival
        FROM trend_runs ORDER BY turn""").fetchnumpy()["arrival"]
    return np.concatenate([[0], ranks]).astype(np.int64)


def _series(
    db: DuckDBPyConnection, history: History, directions: dict[SeriesKey, bool]
) -> tuple[list[Setting], list[Series]]:
    query = "SELECT versions, timer, version, unused FROM settings ORDER BY setting"
    settings = [Setting(*row) for row in db.execute(query).fetchall()]

    @cache
    def environments_of(numbers: tuple[int, ...]) -> list[int]:
        return felt_environments([settings[number] for number in numbers])

    columns = point_columns(db)
    reasons = {
        (series_id, turn): reason
        for series_id, turn, reason in db.execute(
            "SELECT series_id, turn, reason FROM placed WHERE status > 0"
        ).fetchall()
    }
    marks = _marks(db)
    measured = db.execute(
        "SELECT series_id, arg_max(checked, turn) FROM placed GROUP BY 1 ORDER BY 1"
    ).fetchall()
    keys = list(directions)
    edges = np.searchsorted(columns.pop("series_id"), [*(row[0] for row in measured), len(keys)])

    series = {}
    for (number, checked), start, end in zip(measured, edges, edges[1:], strict=False):
        own = {name: column[start:end] for name, column in columns.items()}
        turn, on_line = own["turn"], ~own["excluded"]
        trunk = np.flatnonzero(on_line & (own["position"] < history.trunk_length))
        used = own["setting"][trunk]
        if (used != used[:1]).any():
            numbers, places = np.unique(used, return_inverse=True)
            environments = np.array(environments_of(tuple(numbers.tolist())))[places]
            on_line[trunk] = in_sequence(environments, turn[trunk])
        why = {
            i: reasons[number, int(turn[i])] or "" for i in np.flatnonzero(own["status"]).tolist()
        }
        fields: dict[str, Any] = {"checked": checked, "on_line": on_line, "reasons": why, **own}
        if number in marks:
            fields |= _marked_points(own, marks[number])
        key = keys[number]
        series[number] = Series(**key._asdict(), higher_is_better=directions[key], **fields)
    add_repeats(db, series, history.trunk_length)
    return settings, list(series.values())


def _marks(db: DuckDBPyConnection) -> dict[int, _Marks]:
    """By series and point: the doubt of any of its runs, and whether its newest was disturbed."""
    doubt = "if(NOT checked, nullif(reason, ''), NULL)"
    if not db.execute(f"FROM results WHERE {doubt} IS NOT NULL OR {_BUSY} LIMIT 1").fetchall():
        return {}
    marks: dict[int, _Marks] = {}
    for number, *point, reason, is_busy in db.execute(f"""
        SELECT series_id, position, setting, excluded, trial, arg_max({doubt}, turn) AS doubt,
               arg_max(coalesce({_BUSY}, false), turn) AS busy
        FROM placed WHERE status = 0 GROUP BY ALL HAVING doubt IS NOT NULL OR busy""").fetchall():
        marks.setdefault(number, {})[tuple(point)] = reason, is_busy
    return marks


def _marked_points(columns: dict[str, Any], marks: _Marks) -> dict[str, Any]:
    valued = np.flatnonzero(columns["status"] == 0)
    keys = (columns[name][valued].tolist() for name in ("position", "setting", "excluded", "trial"))
    points = zip(valued.tolist(), zip(*keys, strict=True), strict=True)
    own = {at: marks[key] for at, key in points if key in marks}
    return {
        "doubts": {at: reason for at, (reason, _) in own.items() if reason},
        "busy": frozenset(at for at, (_, is_busy) in own.items() if is_busy),
    }
