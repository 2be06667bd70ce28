"""Cluster runs in the store."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from results_db.model.cluster_runs import ClusterRun, RankResult, Reading, Timings
from results_db.model.cluster_sections import SECTIONS, Section
from results_db.model.decisions import Decisions
from results_db.model.records import Machine
from results_db.store.appending import stage
from results_db.store.connection import reading, writing
from results_db.store.queries import fetch
from results_db.store.schema import first_columns

RUN_COLUMNS, RANK_COLUMNS = first_columns("cluster_runs"), first_columns("cluster_ranks")


def add_cluster_results(path: Path, run: ClusterRun, results: Sequence[RankResult]) -> None:
    """A run is stored a section at a time, so a job that is cut short keeps those it finished."""
    with writing(path) as db:
        stage(db, "run", RUN_COLUMNS, [(*run[:2], *run.machine, *run[3:])])
        rows = ((run.uid, *each.section, each.rank, *each.reading, each.times) for each in results)
        stage(db, "ranks", RANK_COLUMNS, rows)
        db.execute("""
            INSERT INTO cluster_runs BY NAME FROM run ANTI JOIN cluster_runs USING (uid);
            INSERT INTO cluster_ranks BY NAME FROM ranks""")


def cluster_runs(path: Path, decisions: Decisions) -> list[ClusterRun]:
    """Oldest first, with the machines renamed as the config says."""
    rows = fetch(path, f"SELECT {', '.join(RUN_COLUMNS)} FROM cluster_runs ORDER BY started, uid")
    return [
        ClusterRun(uid, started, decisions.machine(Machine(name, processor)), *rest)
        for uid, started, name, processor, *rest in rows
    ]


def every_cluster_run(
    path: Path, decisions: Decisions
) -> Iterator[tuple[ClusterRun, dict[Section, Timings]]]:
    for run in cluster_runs(path, decisions):
        yield run, stored_timings(path, run)


def stored_timings(
    path: Path, run: ClusterRun, iterations_of: Section | None = None
) -> dict[Section, Timings]:
    """Every section that the run has. The single iterations are many, so only one gets them."""
    found = {}
    rows = "FROM cluster_ranks WHERE uid = ? AND benchmark = ? AND datatype = ? ORDER BY rank"
    with reading(path) as db:
        for names in SECTIONS:
            ranks = db.execute(
                f"""SELECT rank, list_sum(times), list_stddev_pop(times) * sqrt(len(times)),
                           node, socket, core, celsius, clock_mhz {rows}""",
                [run.uid, *names],
            ).fetchall()
            if not ranks:
                continue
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
    """A GPU counts as a socket, since either one slows its whole node."""
    parts = {(each.node, each.core if on_gpus else each.socket) for each in readings}
    if any(part is None for _, part in parts):
        return None
    return round(len(parts) / len({node for node, _ in parts}))
