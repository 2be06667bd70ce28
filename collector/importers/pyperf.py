"""pyperf's JSON, formats 5, 6 and 1.0."""

from collections.abc import Mapping
from typing import Any

from collector.importers import results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.records import Result, Run
from results_db.stats.summary import summarise

_UNITS = {"second": "s", "byte": "byte", "integer": ""}


def recognises(source: Source) -> bool:
    return source.has("version") and source.first_has("benchmarks", "runs")


def read(source: Source) -> Batch:
    if str(source.json["version"]) not in ("1.0", "5", "6"):
        raise ValueError(f"format {source.json['version']!r} is not one of 5, 6 and 1.0")
    runs: dict[tuple[object, ...], tuple[Run, list[Result]]] = {}
    for index, benchmark in enumerate(source.json["benchmarks"], 1):
        with source.at(f"benchmark {index}"):
            # pyperf stores a key on the benchmark or the file when all below it share its value.
            facts = _metadata(benchmark["runs"][0]) | _metadata(source.json) | _metadata(benchmark)
            run = Run(
                results.commit(facts.get("commit_id")),
                results.machine(facts.get("cpu_model_name")),
                results.environment({"python": _python(facts)}),
                started=results.date(facts.get("date")),
                commit_date=results.date(facts.get("commit_date")),
            )
            key = (run.commit, run.machine, run.environment)
            runs.setdefault(key, (run, []))[1].append(_result(benchmark, facts))
    return Batch.of((run, results.merged(found)) for run, found in runs.values())


def _metadata(level: Mapping[str, Any]) -> dict[str, Any]:
    return dict(level.get("metadata") or level.get("common_metadata") or {})


def _python(facts: Mapping[str, Any]) -> str:
    """CPython's own runners add commit_id, and then Python is the code under test."""
    version = str(facts.get("python_version", "")).split(" ")[0]
    return "" if "performance_version" in facts else version


def _result(benchmark: Mapping[str, Any], facts: Mapping[str, Any]) -> Result:
    unit = _UNITS[facts.get("unit", "second")]
    what = results.quantity(results.case("pyperf", facts["name"]), unit)
    listed = (run.get("values") or run.get("samples") for run in benchmark["runs"])
    processes = [list(map(results.number, values)) for values in listed if values]
    if not processes:
        return results.failed(what, "the benchmark was only calibrated")
    result = results.stated(
        what,
        unit,
        samples=[value for values in processes for value in values],
        timer="pyperf median",
        version=facts.get("benchmark_hash") and str(facts["benchmark_hash"]),
    )
    if result.value is None:
        return result
    rounds = tuple(summarise([values])[0] for values in processes)
    return result._replace(rounds=rounds, spread=summarise(processes)[1])
