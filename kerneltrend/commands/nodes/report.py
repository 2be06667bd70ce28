"""`nodes report`: a stored run or a log, judged."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from collector.cluster.logs import read_log, read_sensors
from kerneltrend.project import Project
from results_db.model.cluster_runs import ClusterRun, Reading, Timings
from results_db.model.cluster_sections import Section
from results_db.model.errors import UserError
from results_db.store.cluster_runs import cluster_runs, stored_timings
from results_db.verdicts.slow_nodes import Diagnosis, Rules, chosen_hosts, diagnose


@dataclass(frozen=True)
class ClusterReport:
    source: str
    section: Section
    rules: Rules
    on_gpus: bool
    timings: Timings
    diagnosis: Diagnosis
    hosts: list[str]  # to use, fastest first
    excluded: list[str]
    notes: list[str]


def cluster_report(
    project: Project,
    source: str | None,
    sensors: Path | None,
    machine: str | None,
    section: Section,
    rules: Rules,
    nodes_wanted: int | None,
) -> ClusterReport:
    """`source` is a log or the start of a stored run's id. Without one, the newest run is meant."""
    notes: list[str] = []
    on_gpus = False
    if source and (Path(source).exists() or not re.fullmatch("[0-9a-f]{4,32}", source)):
        sections = {section: read_log(Path(source), section, notes)}
    else:
        run = _stored_run(project, source or "", machine)
        source = f"run {run.uid[:10]} of {run.started:%Y-%m-%d %H:%M} UTC on {run.machine.name}"
        sections, on_gpus = stored_timings(project.store, run, section), run.on_gpus
        if section not in sections:
            present = ", ".join(map(str, sections))
            raise UserError(f"run {run.uid[:10]} has no {section}, only {present}")
    timings = sections.pop(section)
    if sensors:
        timings = _with_sensors(timings, read_sensors(sensors), notes)
    diagnosis = diagnose(timings, rules)
    named = set(timings.rank[diagnosis.slow])
    slow_in = {other: its.rank[diagnose(its, rules).slow] for other, its in sections.items()}
    if others := ", ".join(str(other) for other, slow in slow_in.items() if set(slow) - named):
        notes.append(f"Ranks not named here are slow in {others}; see --benchmark and --datatype.")
    hosts, excluded = chosen_hosts(diagnosis, nodes_wanted)
    if len(hosts) < (nodes_wanted or 0):
        notes.append(f"Only {len(hosts):,} of the {nodes_wanted:,} nodes wanted are good.")
    notes += diagnosis.notes
    return ClusterReport(
        source, section, rules, on_gpus, timings, diagnosis, hosts, excluded, notes
    )


def _stored_run(project: Project, start: str, machine: str | None) -> ClusterRun:
    runs = cluster_runs(project.store, project.config.decisions) if project.store.exists() else []
    fitting = [r for r in runs if r.uid.startswith(start) and machine in (None, r.machine.name)]
    if not fitting:
        which = f"{f' or log {start!r}' if start else ''}{f' of {machine!r}' if machine else ''}"
        raise UserError(
            f"there is no cluster run{which} in {project.store}; `kerneltrend nodes run` makes "
            "one, or name a log"
        )
    return fitting[-1]


def _with_sensors(timings: Timings, readings: list[Reading], notes: list[str]) -> Timings:
    sockets = defaultdict(set)
    for reading in readings:
        sockets[reading.node].add(reading.socket)
    if sockets.keys().isdisjoint(timings.node):
        notes.append("The sensors file names none of these nodes.")
        return replace(timings, readings=readings)
    counted = timings.sockets_per_node or max(map(len, sockets.values()))
    return replace(timings, readings=readings, sockets_per_node=counted)


def write_names(file: Path, names: list[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{name}\n" for name in names))
