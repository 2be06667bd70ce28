"""github-action-benchmark's data.js, its external JSON, and its custom input. Nothing is run."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from collector.importers import results
from collector.importers.google_names import split_aggregate
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.metrics import default_metric
from results_db.model.records import Machine, Result, Run
from results_db.model.units import is_rate, seconds_fraction, to_stored


def recognises(source: Source) -> bool:
    if isinstance(source.json, list):
        return isinstance(source.json[0], dict) and {"name", "value"} <= source.json[0].keys()
    return source.has("entries")


def read(source: Source) -> Batch:
    if isinstance(source.json, list):
        # The direction is not in the file, but often in its name.
        hint = re.search("bigger|smaller", source.origin.name, re.IGNORECASE)
        tool = f"custom{hint[0].title()}IsBetter" if hint else ""
        found = _results(source, "benchmarks", tool, source.json)
        return Batch.of([(Run("", Machine("")), results.merged(list(found)))])
    runs = []
    by_suite: list[list[Run]] = []
    for suite, entries in source.json["entries"].items():
        by_suite.append([])
        for index, entry in enumerate(entries, 1):
            with source.at(f"entry {index} of {suite}"):
                commit = entry["commit"]  # authors' names and e-mail addresses are left out
                run = Run(
                    results.commit(commit["id"]),
                    Machine(""),
                    started=results.date(entry.get("date")),
                    commit_date=results.date(commit.get("timestamp")),
                    commit_subject=str(commit.get("message", "")).partition("\n")[0],
                )
                found = _results(
                    source,
                    suite,
                    entry.get("tool", ""),
                    entry["benches"],
                    f"entry {index} of {suite}, ",
                )
                runs.append((run, results.merged(list(found))))
                by_suite[-1].append(run)
    dates = _rising_dates(by_suite)
    return Batch.of((replace(run, commit_date=dates.get(run.commit)), own) for run, own in runs)


def _rising_dates(by_suite: Sequence[Sequence[Run]]) -> dict[str, datetime]:
    """Commits' dates, moved where needed to keep the order of the entries.

    Commits that git lacks are ordered by date, but one may land long after it was written.
    """
    dates: dict[str, datetime] = {}
    latest = datetime.min
    for run in heapq.merge(*by_suite, key=lambda run: run.started or datetime.min):
        if run.commit not in dates and (date := run.commit_date or run.started):
            latest = dates[run.commit] = max(date, latest + timedelta(seconds=1))
    return dates


def _results(
    source: Source, suite: str, tool: str, benches: Sequence[Mapping[str, Any]], place: str = ""
) -> Iterator[Result]:
    namesakes: dict[str, list[Mapping[str, Any]]] = {}
    for bench in benches:
        namesakes.setdefault(bench["name"], []).append(bench)
    names = set(namesakes)
    for number, bench in enumerate(benches, 1):
        with source.at(f"{place}benchmark {number}"):
            name, aggregate = (
                split_aggregate(bench, names) if tool == "googlecpp" else (bench["name"], "")
            )
            if aggregate and (name in names or aggregate != "median"):
                source.notes.append("left out Google Benchmark's aggregates")
                continue
            unit, more, _ = str(bench["unit"]).partition("\t")
            if more:
                source.notes.append("left out further metrics that Go put into a unit")
            params, metric = _what_tells_apart(bench, namesakes[bench["name"]], tool)
            case = results.case(suite, name, params)
            what = results.quantity(case, unit, metric, _direction(source, tool, unit))
            value = results.number(bench["value"])
            if tool == "googlecpp" and value == 0:
                yield results.failed(what, "a time of 0, which is how the action copies an error")
            else:
                yield results.stated(what, unit, value, [value], spread=_spread(bench, tool, value))


def _what_tells_apart(
    bench: Mapping[str, Any], namesakes: Sequence[Mapping[str, Any]], tool: str
) -> tuple[dict[str, str], str | None]:
    """The parameters and metric of an entry whose name others have, unless they are repetitions.

    Counts in several units are named after them. Repetitions' `extra` texts differ only in numbers.
    """

    def unit_of(entry: Mapping[str, Any]) -> str:
        return to_stored(0, str(entry["unit"]).partition("\t")[0])[1]

    def label_of(entry: Mapping[str, Any]) -> str:
        return " ".join(re.sub(r"\S*\d\S*", "", str(entry.get("extra") or "")).split())

    unit = unit_of(bench)
    units = {u for u in map(unit_of, namesakes) if default_metric(u) == default_metric(unit)}
    labels = {label_of(each) for each in namesakes if unit_of(each) == unit}
    is_labelled = tool.startswith("custom") or not tool
    params = {"extra": label_of(bench)} if is_labelled and len(labels) > 1 else {}
    return params, unit if len(units) > 1 and unit else None


def _direction(source: Source, tool: str, unit: str) -> str | None:
    if tool.startswith("custom"):
        return "higher" if "Bigger" in tool else "lower"
    if not (tool or is_rate(unit) or seconds_fraction(unit)):
        source.notes.append(f"took lower to be better for {unit!r}; --better says otherwise")
    return "higher" if tool in ("pytest", "benchmarkjs") and not seconds_fraction(unit) else None


def _spread(bench: Mapping[str, Any], tool: str, value: float) -> float | None:
    found = re.search(r"(\d+\.?\d*(?:e[+-]?\d+)?)\s*(%|[a-zµ]*)\s*$", str(bench.get("range", "")))
    if not found or found[2] not in ("", "%", bench["unit"]):
        return None
    if found[2] == "%":
        return float(found[1]) / 100
    # pytest's value is a rate, but its range is in seconds.
    return (
        float(found[1]) * value if tool == "pytest" else results.spread_of(float(found[1]), value)
    )
