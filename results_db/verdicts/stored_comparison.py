"""Comparing results that are already stored."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from results_db.model.decisions import Decisions
from results_db.model.errors import UserError
from results_db.model.metrics import Direction
from results_db.model.records import Machine, Quantity, Result, Run
from results_db.model.trends import Setting, Trends
from results_db.stats.differences import SMALLEST, from_processes, log_ratio
from results_db.stats.noise import on_working_scale, point_noise
from results_db.store.queries import results_at
from results_db.store.trends import load_trends
from results_db.verdicts.comparison import (
    Comparison,
    Row,
    Side,
    Verdict,
    judged,
    row_without_figures,
    with_unit_changes_joined,
)

Key = tuple[Quantity, Machine]
Entries = list[tuple[Run, Result]]
_FEWEST_POINTS = 8
_STALE_DAYS = 14
_WIDEST_THRESHOLD = 0.5  # beyond it, "unchanged" would promise far more than is known


class _Pair(NamedTuple):
    quantity: Quantity
    label: str
    base: Entries
    head: Entries


def compare_commits(
    store: Path,
    decisions: Decisions,
    comparison: Comparison,
    here: str,
    dirty: bool,
    machine: str | None,
) -> None:
    """Fill in a comparison. A side without a commit is the work tree: the newest run made in it."""
    sides = (comparison.base, comparison.head)
    entries = _entries(store, decisions, {side.commit or here for side in sides})
    base, head = (
        _grouped(
            entries,
            side.commit or here,
            dirty and side.commit is None,
            lambda m: machine in (None, m.name),
        )
        for side in sides
    )
    for side, found in zip(sides, (base, head), strict=True):
        if not found:
            comparison.notes.append(
                f"Nothing is stored for {side}; `kerneltrend run` or --run measures it."
            )
    comparison.notes += _staleness(comparison.base, base, head)
    # A machine or suite that one side never ran says nothing about the change.
    common = {(q.case.suite, m) for q, m in base} & {(q.case.suite, m) for q, m in head}
    if base and head and not base.keys() & head.keys():
        comparison.notes.append("The two sides have no case on the same machine in common.")
    keys = [key for key in base | head if (key[0].case.suite, key[1]) in common or not common]
    if left_out := len(base | head) - len(keys):
        comparison.notes.append(
            f"Left out {left_out:,} series of suites or machines that only one side has."
        )
    pairs = [_Pair(key[0], key[1].name, base.get(key, []), head.get(key, [])) for key in keys]
    comparison.rows = with_unit_changes_joined(
        _rows(load_trends(store, decisions), pairs, same_machine=True)
    )


def _staleness(name: Side, base: dict[Key, Entries], head: dict[Key, Entries]) -> list[str]:
    """Machines drift in ways that no recorded version shows."""
    then, now = (
        max((run.started for own in side.values() for run, _ in own if run.started), default=None)
        for side in (base, head)
    )
    if not then or not now or (now - then).days < _STALE_DAYS:
        return []
    return [
        f"{name} was last measured on {then:%Y-%m-%d}, {(now - then).days:,} days before the other "
        "side; --run measures both now."
    ]


def compare_machines(store: Path, decisions: Decisions, base: str, head: str) -> Comparison:
    """At the newest commit that both have measured, or else at the newest of each."""
    trends = load_trends(store, decisions)
    order = {commit.hash: at for at, commit in enumerate(trends.history.commits)}
    measured = [
        {run.commit for run in trends.runs if name in run.machine and run.results and not run.dirty}
        for name in (base, head)
    ]
    newest = [
        max(measured[0] & measured[1] or own, key=order.__getitem__, default="") for own in measured
    ]
    comparison = Comparison(Side(base, newest[0]), Side(head, newest[1]))
    if newest[0] != newest[1]:
        comparison.notes.append("The machines share no measured commit, so the code differs too.")
    entries = _entries(store, decisions, set(newest))
    sides = []
    for name, commit in zip((base, head), newest, strict=True):
        found = _grouped(entries, commit, False, partial(_is_called, name))
        if len({machine for _, machine in found}) > 1:
            models = ", ".join(sorted({repr(machine.processor) for _, machine in found}))
            raise UserError(f"{name} has several processors; name one of {models}")
        sides.append({quantity: own for (quantity, _), own in found.items()})
    if all(sides):
        one, other = (next(iter(side.values()))[-1][0] for side in sides)
        facts = [Setting(run.environment, "", "") for run in (one, other)]
        differences = [
            f"{one.machine.processor or base} → {other.machine.processor or head}",
            *facts[1].changes_since(facts[0]),
        ]
        comparison.notes.append(f"They differ in: {', '.join(differences)}.")
    pairs = [_Pair(q, head, sides[0].get(q, []), sides[1].get(q, [])) for q in sides[0] | sides[1]]
    comparison.rows = list(_rows(trends, pairs, same_machine=False))
    return comparison


def _is_called(name: str, machine: Machine) -> bool:
    return name in (machine.name, machine.processor)


def _entries(store: Path, decisions: Decisions, commits: set[str]) -> Entries:
    """Under today's names, and without excluded runs."""
    entries = []
    for run, result in results_at(store, commits):
        run = replace(run, machine=decisions.machine(run.machine))
        if not decisions.exclusion(run.uid or "", run.commit, run.machine):
            quantity = result.quantity._replace(case=decisions.case(result.quantity.case))
            entries.append((run, result._replace(quantity=quantity)))
    return entries


def _grouped(
    entries: Entries, commit: str, dirty: bool, wanted: Callable[[Machine], bool]
) -> dict[Key, Entries]:
    groups: dict[Key, Entries] = {}
    for run, result in entries:
        if (run.commit, run.dirty) == (commit, dirty) and wanted(run.machine):
            own = groups.setdefault((result.quantity._replace(better=None), run.machine), [])
            own[:] = [(run, result)] if dirty else [*own, (run, result)]  # each edit is other code
    return groups


def _setting(entry: tuple[Run, Result]) -> Setting:
    return Setting(entry[0].environment, entry[1].timer or "", entry[1].version or "")


def _standing(side: Entries) -> Result | None:
    """The newest result, with the median of those that were measured as it was."""
    if not side or side[-1][1].value is None:
        return side[-1][1] if side else None
    alike = (entry[1].value for entry in side if _setting(entry) == _setting(side[-1]))
    return side[-1][1]._replace(value=statistics.median(v for v in alike if v is not None))


def _rows(trends: Trends, pairs: list[_Pair], same_machine: bool) -> Iterator[Row]:
    noise_of = _history_noise(trends)
    for quantity, label, *sides in pairs:
        last = [_standing(side) for side in sides]
        if row := row_without_figures(quantity, label, *last):
            yield row
            continue
        good = [[entry for entry in side if entry[1].value is not None] for side in sides]
        # The newest environment that both sides have been measured in; else the newest of each.
        shared = [
            _setting(entry) for entry in good[1] if _setting(entry) in set(map(_setting, good[0]))
        ]
        settings = [shared[-1] if shared else _setting(side[-1]) for side in good]
        chosen = [
            [e[1] for e in side if _setting(e) == own]
            for side, own in zip(good, settings, strict=True)
        ]
        before, after = (
            statistics.median(result.value or 0.0 for result in side) for side in chosen
        )
        processes = [
            [x for result in side for x in result.rounds or (result.value or 0.0,)]
            for side in chosen
        ]
        histories = filter(None, (noise_of(quantity, side[-1][0].machine) for side in good))
        estimate = from_processes(
            log_ratio(after, before), processes[0], processes[1], max(histories, default=None)
        )

        case, metric = quantity[:2]
        smallest = trends.decisions.smallest(case, metric)
        higher = trends.decisions.higher_is_better(
            case, metric, chosen[1][-1].quantity.direction is Direction.HIGHER
        )
        row = Row(quantity, label, Verdict.UNSURE, before, after)
        row = judged(row, estimate, len(pairs), SMALLEST if smallest is None else smallest, higher)
        if row.verdict is Verdict.UNCHANGED and (row.threshold or 0) > _WIDEST_THRESHOLD:
            row = row._replace(verdict=Verdict.UNSURE, note="too noisy to tell; --run can")
        if same_machine and not shared and row.verdict is not Verdict.UNCHANGED:
            upgrade = ", ".join(settings[1].changes_since(settings[0]))
            row = row._replace(
                verdict=Verdict.UNSURE, note=f"the environment changed too: {upgrade}"
            )
        yield row


def _history_noise(trends: Trends) -> Callable[[Quantity, Machine], tuple[float, int] | None]:
    by_key = {(s.case, s.metric, s.unit, s.machine): s for s in trends.series}

    def noise_of(quantity: Quantity, machine: Machine) -> tuple[float, int] | None:
        series = by_key.get((*quantity[:3], machine))
        values = series.value[series.line(trends.history.trunk_length)[-200:]] if series else None
        if values is None or len(values) < _FEWEST_POINTS:
            return None
        return point_noise(on_working_scale(values)), len(values)

    return noise_of
