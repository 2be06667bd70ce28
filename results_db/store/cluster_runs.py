"""Cluster runs in the store."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from results_db.model.cluster_runs import (
    SECTIONS,
    ClusterRun,
    RankResult,
    Reading,
    Section,
    Timings,
)
from results_db.model.decisions import Decisions
from results_db.model.records import Machine
from results_db.store.appending import stage
from results_db.store.connection import reading, writing

RUN_COLUMNS = {
    "uid": "VARCHAR",
    "started": "TIMESTAMP",
    "machine": "VARCHAR",
    "processor": "VARCHAR",
    "backend": "VARCHAR",
    "flops": "BIGINT",
    "iterations": "INTEGER",
    "environment": "VARCHAR",
}
RANK_COLUMNS = {
    "uid": "VARCHAR",
    "benchmark": "VARCHAR",
    "datatype": "VARCHAR",
    "rank": "INTEGER",
    "node": "VARCHAR",
    "socket": "INTEGER",
    "core": "INTEGER",
    "celsius": "DOUBLE",
    "clock_mhz": "DOUBLE",
    "times": "DOUBLE[]",
}


def add_cluster_results(path: Path, run: ClusterRun, results: Sequence[RankResult]) -> None:
    """A run is stored a section at a time, so a job that is cut short keeps those it finished."""
    with writing(path) as db:
        stage(db, "run", RUN_COLUMNS, [(*run[:2], *run.machine, *run[3:])])
        rows = ((run.uid, *each.section, each.rank, *each.reading, each.times) for each in results)
        stage(db, "ranks", RANK_COLUMNS, rows)
        db.execute("""
            INSERT INTO cluster_runs BY NAME FROM run ANTI JOIN cluster_runs USING (uid);
            INSERT INTO cluster_ranks BY NAME FROM ranks""")


def cluster_runs(path: Path) -> list[ClusterRun]:
    """Oldest first."""
    with reading(path) as db:
        rows = db.execute(
            f"SELECT {', '.join(RUN_COLUMNS)} FROM cluster_runs ORDER BY started, uid"
        ).fetchall()
    return [
        ClusterRun(uid, started, Machine(name, processor), *rest)
        for uid, started, name, processor, *rest in rows
    ]


def every_cluster_run(
    path: Path, decisions: Decisions
) -> Iterator[tuple[ClusterRun, dict[Section, Timings]]]:
    """One at a time, under today's machine names."""
    for run in cluster_runs(path):
        yield run._replace(machine=decisions.machine(run.machine)), stored_timings(path, run)


def stored_timings(
    path: Path, run: ClusterRun, iterations_of: Section | None = None
) -> dict[Section, Timings]:
    """Every section that the run has. The single iterations are many, so only one gets them."""
    found = {}
    with reading(path) as db:
        present = db.execute(
            "SELECT DISTINCT benchmark, datatype FROM cluster_ranks WHERE uid = ?", [run.uid]
        ).fetchall()
        for names in (section for section in SECTIONS if section in present):
            rows = (
                "FROM cluster_ranks WHERE uid = ? AND benchmark = ? AND datatype = ? ORDER BY rank"
            )
            ranks = db.execute(
                f"""SELECT rank, list_sum(times), list_stddev_pop(times) * sqrt(len(times)),
                           node, socket, core, celsius, clock_mhz {rows}""",
                [run.uid, *names],
            ).fetchall()
            times = None
            if names == iterations_of:
                listed = db.execute(f"SELECT times {rows}", [run.uid, *names]).fetchnumpy()
                times = np.stack(list(listed["times"]))
            rank, total, error = (np.array([row[i] for row in ranks]) for i in range(3))
            readings = [Reading(*row[3:]) for row in ranks]
            nodes = [each.node for each in readings]
            sockets = _sockets_per_node(readings, run.on_gpus)
            found[names] = Timings(rank, nodes, total, error, times, readings, sockets)
    return found


def _sockets_per_node(readings: Sequence[Reading], on_gpus: bool) -> int | None:
    """One slow GPU holds a node back as a slow socket does."""
    parts = {(each.node, each.core if on_gpus else each.socket) for each in readings}
    if any(part is None for _, part in parts):
        return None
    return round(len(parts) / len({node for node, _ in parts}))
