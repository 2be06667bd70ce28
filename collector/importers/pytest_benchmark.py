"""pytest-benchmark's JSON."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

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
    uses = Counter(_case(benchmark, by_id=False) for benchmark in benchmarks)
    found = []
    for benchmark in benchmarks:
        with source.at(f"benchmark {benchmark['fullname']}"):
            case = _case(benchmark, by_id=uses[_case(benchmark, by_id=False)] > 1)
            found.append(_result(source, case, benchmark))
    return Batch.of([(run, results.merged(found))])


def _case(benchmark: Mapping[str, Any], by_id: bool) -> Case:
    """An object's address differs in every run, so pytest's own id then stands in for it."""
    named = re.fullmatch(r"(.*?::[^\[]*)\[(.*)\]", benchmark["fullname"], re.DOTALL)
    kernel, test_id = named.groups() if named else (benchmark["fullname"], None)
    given = benchmark.get("params") or {}
    texts = {key: _text(value) for key, value in given.items()}
    params = {key: text for key, text in texts.items() if " at 0x" not in text}
    if test_id is not None and (by_id or not params or len(params) < len(given)):
        params["test_id"] = test_id
    return results.case("pytest", kernel, params)


def _text(value: object) -> str:
    text = json.dumps(value) if isinstance(value, dict | list) else str(value)
    return re.sub(r"^UNSERIALIZABLE\[(?:<class '(.*)'>|(.*))\]$", r"\1\2", text, flags=re.DOTALL)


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
