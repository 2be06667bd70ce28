"""Reading each machine's roofs from the results of the `roofline` suite."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from results_db.model.decisions import Decisions
from results_db.model.metrics import TIME
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Machine
from results_db.model.roofs import NUMBERS, SUITE, TF32, Device, Roof, Roofs
from results_db.store.connection import reading

_NEWEST = 5  # runs of each kernel, whose best sample counts: a roof is what can be attained


class _Rate(NamedTuple):
    rate: float
    work: float
    was_busy: bool


def stored_roofs(path: Path, decisions: Decisions) -> Roofs:
    with reading(path) as db:
        return load_roofs(db, decisions)


def load_roofs(db: DuckDBPyConnection, decisions: Decisions) -> Roofs:
    """Runs in an edited tree count too, since the suite measures none of the project's code."""
    rows = db.execute(
        """
        SELECT machine, processor, run, "commit", kernel, params, flops, bytes,
               least(value, list_min(samples)), coalesce(telemetry, '')
        FROM measurements WHERE suite = ? AND metric = ? AND value > 0 AND checked
        ORDER BY date DESC""",
        [SUITE, TIME.name],
    ).fetchall()
    rates: dict[Device, dict[tuple[str, str], list[_Rate]]] = defaultdict(lambda: defaultdict(list))
    for name, processor, run, commit, kernel, params, flops, size, seconds, telemetry in rows:
        machine, pairs = decisions.machine(Machine(name, processor)), parse_pairs(params)
        if (work := flops or size) and not decisions.exclusion(run, commit, machine):
            device = Device(machine, pairs.get("backend", ""), pairs.get("threads", "1"))
            precision = TF32 if kernel == TF32 else pairs.get("precision", "d") if flops else ""
            rate = _Rate(work / seconds, work, "busy" in parse_pairs(telemetry))
            rates[device][precision, kernel].append(rate)
    roofs = {device: _roof(own) for device, own in rates.items()}
    return Roofs(roofs, _numbers(db, decisions) if roofs else {})


def _roof(rates: dict[tuple[str, str], list[_Rate]]) -> Roof:
    """From each kernel's rates, the newest first, by precision; that is empty for a bandwidth."""
    best: dict[str, _Rate] = {}
    for (precision, _), own in sorted(rates.items()):
        best[precision] = max(best.get(precision, own[0]), *own[:_NEWEST])
    was_busy = any(each.was_busy for each in best.values())
    memory = best.pop("", _Rate(0, 0, False))
    return Roof(memory.rate, {key: each.rate for key, each in best.items()}, memory.work, was_busy)


def _numbers(db: DuckDBPyConnection, decisions: Decisions) -> dict[Case, str]:
    rows = db.execute(f"""
        SELECT suite, kernel, params, arg_max(telemetry, date) FROM measurements
        WHERE flops > 0 AND contains(telemetry, '{NUMBERS}=') GROUP BY ALL""").fetchall()
    return {decisions.case(Case(*row[:3])): parse_pairs(row[3]).get(NUMBERS, "") for row in rows}
