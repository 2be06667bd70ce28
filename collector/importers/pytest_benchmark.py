"""pytest-benchmark's JSON."""

from collections.abc import Mapping
from typing import Any

from collector.engine.tool_names import pytest_names
from collector.importers import results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.records import Case, Result, Run

_WORK = ("flops", "bytes")  # keys of extra_info


def recognises(source: Source) -> bool:
    return source.has("machine_info", "benchmarks")


def read(source: Source) -> Batch:
    host, commit = source.json["machine_info"], source.json.get("commit_info") or {}
    cpu = host.get("cpu") or {}
    run = Run(
        results.commit(commit.get("id")),
        results.machine(cpu.get("brand_raw") or cpu.get("brand") or host.get("processor")),
        results.environment({"python": host.get("python_version")}),
        started=results.date(source.json.get("datetime")),
        dirty=bool(commit.get("dirty")),
        commit_date=results.date(commit.get("time")),
    )
    benchmarks = source.json["benchmarks"]
    names = pytest_names([(each["fullname"], each.get("params") or {}) for each in benchmarks])
    found = []
    for benchmark, name in zip(benchmarks, names, strict=True):
        with source.at(f"benchmark {benchmark['fullname']}"):
            found.append(_result(source, results.case("pytest", *name), benchmark))
    return Batch.of([(run, results.merged(found))])


def _result(source: Source, case: Case, benchmark: Mapping[str, Any]) -> Result:
    stats, extra = benchmark["stats"], benchmark.get("extra_info") or {}
    samples = stats.get("data") or []
    if not all(isinstance(each, int | float) for each in samples):
        source.notes.append("left out lists of samples that hold something other than numbers")
        samples = []
    deviation = results.number(stats.get("iqr") or 0) / results.IQR_PER_DEVIATION
    fields = {key: extra[key] for key in _WORK if isinstance(extra.get(key), int | float)}
    fields |= {"spread": results.spread_of(deviation, stats["median"]), "timer": "pytest median"}
    median = results.number(stats["median"])
    return results.stated(results.quantity(case, "s"), "s", median, samples, **fields)
