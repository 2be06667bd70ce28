"""What the machines page says: hardware, environment history, noise and throttling."""

import math
import statistics
from typing import NamedTuple

from results_db.model.records import Machine
from results_db.model.trends import RunSummary, Setting
from site_builder.overview import Overview


class MachineRecord(NamedTuple):
    machine: Machine
    runs: list[RunSummary]
    series: int
    noise: float | None  # the median of its series'
    throttled: int  # results
    results: int
    environments: list[
        tuple[RunSummary, list[str]]
    ]  # each first run, and what was new; newest first


def machine_records(overview: Overview) -> list[MachineRecord]:
    records = []
    for machine in overview.machines:
        runs = [run for run in overview.trends.runs if run.machine == machine]
        noises = [
            n for s, n in zip(overview.series, overview.noise, strict=True) if s.machine == machine
        ]
        known = [noise for noise in noises if not math.isnan(noise)]
        throttled, results = sum(run.throttled for run in runs), sum(run.results for run in runs)
        noise = statistics.median(known) if known else None
        records.append(
            MachineRecord(
                machine, runs, len(noises), noise, throttled, results, _environments(runs)
            )
        )
    return records


def _environments(runs: list[RunSummary]) -> list[tuple[RunSummary, list[str]]]:
    """Suites have environments of their own, so each is followed apart."""
    latest: dict[str | None, Setting] = {}
    history = []
    for run in runs:
        now, before = Setting(run.environment, "", ""), latest.get(run.suite)
        if before is None and now not in latest.values() and run.environment:
            history.append((run, [f"{name} {version}" for name, version in now.facts().items()]))
        elif before is not None and before != now:
            history.append((run, now.changes_since(before)))
        latest[run.suite] = now
    return history[::-1]
