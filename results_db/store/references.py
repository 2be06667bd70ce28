"""Reading the references that were timed beside each round, from the results' telemetry."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from results_db.model.records import Case, Machine

_BySeries = dict[tuple[Case, str, str, Machine], tuple[NDArray[np.generic], ...]]
_FIGURES = ("time", "least", "rise", "response", "aftereffect", "waiting")


class References(NamedTuple):
    """An entry for each round of a series' results that have references, in no order."""

    position: NDArray[np.int32]  # these three name the point, as in a Series
    setting: NDArray[np.int32]
    excluded: NDArray[np.bool_]
    turn: NDArray[np.int32]  # of the round's own run
    build: NDArray[np.uint64]  # equal where the references' times compare
    value: NDArray[np.float64]  # the kernel's
    time: NDArray[np.float32]  # the references' median. This and the rest are NaN if it has none
    least: NDArray[np.float32]
    rise: NDArray[np.float32]  # of their log, from the round's faster half to its slower
    response: NDArray[np.float32]  # of the log of the kernel's samples, between the same halves
    aftereffect: NDArray[np.float32]  # the log by which the kernel itself slowed them
    waiting: NDArray[np.float32]  # the log by which waiting for a core raised its value


def load_references(db: DuckDBPyConnection, identities: Sequence[tuple[Any, ...]]) -> _BySeries:
    """The `References` in the view `placed`, whose `series_id` is an index of `identities`."""
    any_at_all = "SELECT 1 FROM results WHERE contains(telemetry, 'reference_time=') LIMIT 1"
    if not db.execute(any_at_all).fetchall():
        return {}
    lists = ", ".join(
        f"string_split(regexp_extract(telemetry, 'reference_{name}=([^;]*)', 1), ' ') AS {name}"
        for name in _FIGURES
    )
    numbers = ", ".join(
        f"coalesce(try_cast(unnest({name}) AS FLOAT), 'nan') AS {name}" for name in _FIGURES
    )
    # An export may have been edited, so a result's figures count only if they fit its rounds.
    fits = " AND ".join(f"len({name}) = len(rounds)" for name in _FIGURES)
    fetched = db.execute(f"""
        SELECT series_id, position, setting, excluded, turn, build,
               unnest(rounds) AS value, {numbers}
        FROM (SELECT series_id, position, setting, excluded, turn, rounds, {lists},
                     hash(regexp_extract(telemetry, 'reference_build=([^;]*)', 1)) AS build
              FROM placed
              WHERE status = 0 AND contains(telemetry, 'reference_time=') AND list_min(rounds) > 0
                AND abs(list_median(rounds) / value - 1) < 1e-6)
        WHERE {fits}""").fetchnumpy()
    rows = {name: np.asarray(fetched.pop(name)) for name in list(fetched)}
    order = np.argsort(rows["series_id"], kind="stable")
    rows = {name: rows.pop(name)[order] for name in list(rows)}
    numbers_of_series, starts = np.unique(rows.pop("series_id"), return_index=True)
    found: _BySeries = {}
    for number, (start, end) in zip(
        numbers_of_series, pairwise([*starts, len(order)]), strict=True
    ):
        case, metric, unit, _, machine = identities[number]
        own = {name: column[start:end] for name, column in rows.items()}
        found[case, metric, unit, machine] = References(**own)
    return found
