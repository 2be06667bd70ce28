"""Reading the store as series of points, in the order of the commit history."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from results_db.analysis.environments import in_sequence
from results_db.connection import reading
from results_db.decisions import Decisions
from results_db.history import History, arrange
from results_db.names import natural_key, parse_pairs
from results_db.queries import stored_commits
from results_db.records import Case, Machine, Ref, Status

STATUSES = list(Status)
_Identity = tuple[Case, str, str, bool, Machine]  # the first fields of a Series
_IN_TRENDS = "NOT dirty AND purpose <> 'comparison'"


class Setting(NamedTuple):
    """How a point was measured. Points of different settings are never blended."""

    environment: str
    timer: str
    version: str  # of the benchmark itself

    def facts(self) -> dict[str, str]:
        own = {"timer": self.timer, "benchmark version": self.version[:12]}
        return parse_pairs(self.environment) | {key: text for key, text in own.items() if text}

    def changes_since(self, before: "Setting") -> list[str]:
        old, new = before.facts(), self.facts()
        return [
            f"{key} {old.get(key, 'none')} → {new.get(key, 'none')}"
            for key in sorted(old | new)
            if old.get(key) != new.get(key)
        ]


class RunSummary(NamedTuple):
    commit: str
    machine: Machine
    environment: str
    started: datetime | None
    purpose: str
    dirty: bool
    complete: bool
    suite: str | None
    failure: str | None
    results: int
    throttled: int  # of those
    uid: str
    excluded: str | None = None  # the reason, if a decision leaves it out of the trends


@dataclass(frozen=True, slots=True)
class Series:
    """One case, metric and machine. The arrays hold a point each, by commit, then run time."""

    case: Case
    metric: str
    unit: str
    higher_is_better: bool
    machine: Machine
    checked: bool | None  # at the newest run
    position: NDArray[np.int32]  # in History.commits
    value: NDArray[np.float64]  # NaN unless the status is ok
    spread: NDArray[np.float32]  # NaN if unknown
    status: NDArray[np.uint8]  # in STATUSES
    setting: NDArray[np.int32]  # in Trends.settings
    on_line: NDArray[np.bool_]  # False: excluded, or measured out of turn in another environment
    excluded: NDArray[np.bool_]
    flops: NDArray[np.float64]
    bytes: NDArray[np.float64]
    least: NDArray[np.float64]  # of the point's runs; NaN if it has only one
    most: NDArray[np.float64]
    reasons: dict[int, str]  # by index, for the points that are not ok

    def line(self, trunk_length: int) -> NDArray[np.intp]:
        """The indices of the values that make its trend."""
        return np.flatnonzero(self.on_line & (self.status == 0) & (self.position < trunk_length))


@dataclass(frozen=True)
class Trends:
    history: History
    series: list[Series]
    settings: list[Setting]
    runs: list[RunSummary]  # dirty ones too
    decisions: Decisions
    forge: str | None  # the repository's web address


def load_trends(path: Path, decisions: Decisions | None = None) -> Trends:
    decisions = decisions or Decisions()
    with reading(path) as db:
        runs = _runs(db, decisions)
        commits = stored_commits(db)
        refs = [Ref(*row) for row in db.execute("FROM refs").fetchall()]
        forge = db.execute("SELECT forge FROM kerneltrend").fetchall()[0][0]
        history = arrange(commits, refs, {run.commit for run in runs})
        hashes = pd.Series([commit.hash for commit in history.commits], dtype=object)
        db.register("positions", pd.DataFrame({"hash": hashes, "position": range(len(hashes))}))
        excluded = pd.Series([run.uid for run in runs if run.excluded], dtype=object)
        db.register("excluded", pd.DataFrame({"uid": excluded}))
        settings, series = _series(db, history, _identities(db, decisions))
    series.sort(key=lambda s: (*map(natural_key, s.case), s.metric, s.unit, s.machine))
    return Trends(history, series, settings, runs, decisions, forge)


def _runs(db: DuckDBPyConnection, decisions: Decisions) -> list[RunSummary]:
    rows = db.execute("""
        SELECT commit_hash, name, processor, versions, started, purpose, dirty, complete, suite,
               failure, coalesce(results, 0), coalesce(throttled, 0), uid
        FROM runs
        JOIN machines ON machines.id = machine_id
        JOIN environments ON environments.id = environment_id
        LEFT JOIN (SELECT run_id, count(*) AS results,
                          count(*) FILTER (contains(telemetry, 'throttle')) AS throttled
                   FROM results GROUP BY 1) ON run_id = runs.id
        ORDER BY started NULLS FIRST, uid""").fetchall()
    runs = [
        RunSummary(commit, decisions.machine(Machine(name, model)), *rest)
        for commit, name, model, *rest in rows
    ]
    return [
        run._replace(excluded=decisions.exclusion(run.uid, run.commit, run.machine)) for run in runs
    ]


def _identities(db: DuckDBPyConnection, decisions: Decisions) -> list[_Identity]:
    """What each series is called today. The view `renumbered` maps stored ids to this list."""
    rows = db.execute("""
        SELECT series.id, suite, kernel, params, metric, unit, better = 'higher', name, processor
        FROM series JOIN machines ON machines.id = machine_id ORDER BY series.id""").fetchall()
    identities: dict[tuple[object, ...], tuple[int, _Identity]] = {}
    numbers = []
    for _, suite, kernel, params, metric, unit, higher, name, processor in rows:
        case, machine = (
            decisions.case(Case(suite, kernel, params)),
            decisions.machine(Machine(name, processor)),
        )
        identity = (case, metric, unit, decisions.higher_is_better(case, metric, higher), machine)
        numbers.append(
            identities.setdefault((case, metric, unit, machine), (len(identities), identity))[0]
        )
    columns = {"series_id": [row[0] for row in rows], "number": numbers}
    db.register("renumbered", pd.DataFrame(columns, dtype=np.int32))
    return [identity for _, identity in identities.values()]


def _series(
    db: DuckDBPyConnection, history: History, identities: list[_Identity]
) -> tuple[list[Setting], list[Series]]:
    db.execute(f"""
        CREATE TEMP TABLE trend_runs AS
        SELECT runs.id AS run_id, position::INTEGER AS position, versions,
               uid IN (SELECT uid::VARCHAR FROM excluded) AS excluded,
               (dense_rank() OVER (ORDER BY versions))::INTEGER AS environment,
               (row_number() OVER (ORDER BY started NULLS FIRST, position, uid))::INTEGER AS turn
        FROM runs
        JOIN positions ON hash::VARCHAR = commit_hash
        JOIN environments ON environments.id = environment_id
        WHERE {_IN_TRENDS};

        CREATE TEMP TABLE settings AS
        SELECT *, (row_number() OVER (ORDER BY environment, timer, version) - 1)::INTEGER AS setting
        FROM (SELECT DISTINCT environment, versions, coalesce(timer, '') AS timer,
                     coalesce(version, '') AS version
              FROM results JOIN trend_runs USING (run_id));

        CREATE TEMP VIEW placed AS
        SELECT results.* REPLACE (
                   (list_position({[status.value for status in STATUSES]}, status) - 1)::UTINYINT
                   AS status, number AS series_id),
               position, turn, setting, excluded
        FROM results
        JOIN renumbered USING (series_id)
        JOIN trend_runs USING (run_id)
        JOIN settings ON settings.environment = trend_runs.environment
                     AND settings.timer = coalesce(results.timer, '')
                     AND settings.version = coalesce(results.version, '')""")
    setting_rows = db.execute(
        "SELECT versions, timer, version, environment FROM settings ORDER BY setting"
    ).fetchall()
    environment_of = np.array([row[3] for row in setting_rows], np.int32)
    columns = _points(db)
    reasons = {
        (series_id, turn): reason
        for series_id, turn, reason in db.execute(
            "SELECT series_id, turn, reason FROM placed WHERE status > 0"
        ).fetchall()
    }
    measured = db.execute(
        "SELECT series_id, arg_max(checked, turn) FROM placed GROUP BY 1 ORDER BY 1"
    ).fetchall()
    edges = np.searchsorted(
        columns.pop("series_id"), [*(row[0] for row in measured), len(identities)]
    )

    series = []
    for (number, checked), start, end in zip(measured, edges, edges[1:], strict=False):
        own = {name: column[start:end] for name, column in columns.items()}
        turn, on_line = own.pop("turn"), ~own["excluded"]
        trunk = np.flatnonzero(on_line & (own["position"] < history.trunk_length))
        on_line[trunk] = in_sequence(environment_of[own["setting"][trunk]], turn[trunk])
        why = {
            i: reasons[number, int(turn[i])] or "" for i in np.flatnonzero(own["status"]).tolist()
        }
        fields: dict[str, Any] = {"checked": checked, "on_line": on_line, "reasons": why, **own}
        identity: Any = identities[number]
        series.append(Series(*identity, **fields))
    return [Setting(*row[:3]) for row in setting_rows], series


def _points(db: DuckDBPyConnection) -> dict[str, Any]:
    """Columns of points, by series, commit and run time. A point is the median of its runs.

    Few points have several runs, so only those are aggregated: SQL takes five times as long.
    """
    fetched = db.execute("""
        SELECT series_id, position, setting, status, excluded, turn,
               coalesce(value, 'nan') AS value, coalesce(spread, 'nan')::FLOAT AS spread,
               coalesce(flops, 'nan') AS flops, coalesce(bytes, 'nan') AS bytes
        FROM placed""").fetchnumpy()
    rows = {name: np.asarray(fetched.pop(name)) for name in list(fetched)}
    order, repeated = _in_order(rows)
    if len(repeated):
        stands = np.ones(len(order), bool)
        stands[repeated] = False
        stands[_join_runs(rows, repeated)] = True
        order = np.lexsort((rows["turn"], rows["position"], rows["series_id"]))
        order = order[stands[order]]
    # One column at a time, so that ten million points are not held twice.
    columns = {name: rows.pop(name)[order] for name in list(rows)}
    return dict.fromkeys(("least", "most"), np.broadcast_to(np.nan, len(order))) | columns


def _in_order(rows: dict[str, Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows by series and commit, and those that share both with another."""
    place = rows["series_id"].astype(np.int64) << 32 | rows["position"]
    order = np.argsort(place)
    place = place[order]
    shared = place[1:] == place[:-1]
    return order, order[np.append(shared, False) | np.insert(shared, 0, False)] if len(
        order
    ) else order


def _join_runs(rows: dict[str, Any], repeated: NDArray[np.intp]) -> NDArray[np.intp]:
    """Give each point's newest run the median and range of all its runs, and return those rows."""
    key = ["series_id", "position", "setting", "status", "excluded"]
    repeated = repeated[np.lexsort([rows[name][repeated] for name in ["turn", *key[::-1]]])]
    ends = np.zeros(len(repeated), bool)
    for name in key:
        ends |= np.diff(rows[name][repeated].astype(np.int32), append=np.int32(-1)) != 0
    newest, point = repeated[ends], np.cumsum(ends) - ends

    def runs_of(name: str) -> Any:
        return pd.Series(rows[name][repeated]).groupby(point)

    values = runs_of("value")
    rows["least"], rows["most"] = (np.full(len(rows["value"]), np.nan) for _ in range(2))
    rows["least"][newest] = values.min().where(values.count() > 1)
    rows["most"][newest] = values.max().where(values.count() > 1)
    for name in ("value", "spread", "flops", "bytes"):
        rows[name][newest] = runs_of(name).median()
    return newest
