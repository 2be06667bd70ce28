"""A result file of airspeed velocity, format 1 or 2, with the benchmarks.json above it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from collector.engine.tool_names import asv_parameters
from collector.importers import results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.records import ENVIRONMENT, Quantity, Result, Run, Status

_UNIT_BY_PREFIX = {"time": "seconds", "timeraw": "seconds", "mem": "bytes", "peakmem": "bytes"}


def recognises(source: Source) -> bool:
    return source.has("commit_hash", "results")


def read(source: Source) -> Batch:
    document = source.json
    if results.number(document.get("version", 1)) not in (1, 2):
        raise ValueError(f"format {document['version']!r} is neither 1 nor 2")
    index_file = source.origin.absolute().parent.parent / "benchmarks.json"
    index = _index(index_file, index_file.stat().st_mtime_ns) if index_file.is_file() else {}
    versions = {"python": document.get("python"), **(document.get("requirements") or {})}
    environment = document.get("env_name") or "-".join(
        f"{'py' if key == 'python' else key}{value or ''}" for key, value in versions.items()
    )
    found: list[Result] = []
    starts = []
    for name in document["results"]:
        with source.at(f"benchmark {name}"):
            entry = _entry(document, name)
            if not isinstance(described := index.get(name), dict):
                source.notes.append("guessed units and parameter names that benchmarks.json lacks")
                described = {}
            found += _results(name, environment, entry, described)
            starts += [entry["started_at"]] if entry.get("started_at") else []
    host = document["params"]
    run = Run(
        results.commit(document["commit_hash"]),
        results.machine(host.get("cpu"), str(host["machine"])),
        results.environment(versions),
        started=results.date(min(starts, default=None)),
        commit_date=results.date(document.get("date")),
    )
    return Batch.of([(run, found)])


@lru_cache(maxsize=4)
def _index(file: Path, _modified: int) -> Mapping[str, Any]:
    document = Source(file, str(file)).json
    return document if isinstance(document, dict) else {}


def _entry(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A benchmark's columns, as format 2 names them."""
    stored = document["results"][name]
    if "result_columns" in document:
        return dict(zip(document["result_columns"], stored, strict=False))
    entry = dict(stored) if isinstance(stored, dict) else {"result": stored}
    if not isinstance(entry.get("result"), list | None):
        entry["result"] = [entry["result"]]
    if entry.get("samples") and not any(isinstance(each, list) for each in entry["samples"]):
        entry["samples"] = [entry["samples"]] if any(entry["samples"]) else None
    stats = entry.get("stats") or []
    stats = stats if isinstance(stats, list) else [stats]
    for key in ("q_25", "q_75"):
        entry[f"stats_{key}"] = [(each or {}).get(key) for each in stats]
    entry["version"] = (document.get("benchmark_version") or {}).get(name)
    return entry | {"started_at": (document.get("started_at") or {}).get(name)}


def _results(
    name: str, environment: str, entry: Mapping[str, Any], described: Mapping[str, Any]
) -> Iterator[Result]:
    prefix = name.rpartition(".")[2].partition("_")[0]
    unit = described.get("unit") or _UNIT_BY_PREFIX.get(prefix, "")
    axes = tuple(map(tuple, entry.get("params") or ()))
    names = tuple(described.get("param_names") or ())
    quantities = _quantities(name, environment, unit, names, axes)
    values = entry.get("result") or [None]
    if len(values) == 1 and (values[0] is None or math.isnan(results.number(values[0]))):
        values = values * len(quantities)  # one failure or skip stands for every set of parameters
    if len(values) != len(quantities):
        raise ValueError(f"{len(values)} results for {len(quantities)} sets of parameters")
    version = entry.get("version") and str(entry["version"])
    details = [entry.get(key) or () for key in ("samples", "stats_q_25", "stats_q_75")]
    rows = itertools.zip_longest(quantities, values, *(each[: len(values)] for each in details))
    for what, value, samples, low, high in rows:
        if value is None:
            yield results.failed(what, "the benchmark failed in asv")
        elif math.isnan(value := results.number(value)):
            yield results.failed(what, "asv skipped it", Status.SKIPPED)
        else:
            deviation = (high - low) / results.IQR_PER_DEVIATION if low and high else None
            spread = results.spread_of(deviation, value)
            yield results.stated(what, unit, value, samples or (), spread=spread, version=version)


@lru_cache(maxsize=1 << 14)  # every file of a history has the same grids
def _quantities(
    name: str, environment: str, unit: str, names: Sequence[str], axes: Sequence[Sequence[str]]
) -> list[Quantity]:
    if len(names) != len(axes):  # the benchmark has changed since this result
        names = [f"param{number + 1}" for number in range(len(axes))]
    if math.prod(map(len, axes)) > 1_000_000:
        raise ValueError("its parameters make over a million cases")
    grid = asv_parameters(names, axes, {ENVIRONMENT: environment})
    return [results.quantity(results.case("asv", name, params), unit) for params in grid]
