"""Google Benchmark's names: aggregates, parameters and settings."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from collector.importers import portblas, results
from results_db.model.records import Case

_SETTING = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats):.*|(process|real|manual)_time"
)
_USUAL_AGGREGATES = ("mean", "median", "stddev")


def split_aggregate(row: Mapping[str, Any], names: Collection[str]) -> tuple[str, str]:
    """A row's benchmark, and which aggregate it is; empty for a repetition."""
    name = row["name"]
    if "run_type" in row:
        aggregate = row.get("aggregate_name", "") if row["run_type"] == "aggregate" else ""
        return row.get("run_name") or name.removesuffix(f"_{aggregate}"), aggregate
    # Old files and CSV have only a suffix, and BM_rolling_mean is a benchmark's real name.
    base, _, suffix = name.rpartition("_")
    if suffix in ("BigO", "RMS"):
        return base, suffix
    siblings = sum(f"{base}_{each}" in names for each in _USUAL_AGGREGATES)
    among_aggregates = siblings >= 2 and "/" not in suffix
    beside_its_base = base in names and suffix in _USUAL_AGGREGATES
    if (among_aggregates or beside_its_base) and f"{name}_mean" not in names:
        return base, suffix
    return name, ""


def cases_of(suite: str, names: Sequence[str]) -> dict[str, Case]:
    """Settings such as min_time are dropped, unless nothing else tells two benchmarks apart."""
    plain = {name: _case(suite, name, keep_settings=False) for name in names}
    uses = Counter(plain.values())
    return {
        name: case if uses[case] == 1 else _case(suite, name, keep_settings=True)
        for name, case in plain.items()
    }


def _case(suite: str, name: str, keep_settings: bool) -> Case:
    kernel, *parts = re.split(r"(?<!^)/(?![^<>]*>)", name)  # not inside a template's arguments
    settings = [part for part in parts if _SETTING.fullmatch(part)]
    parts = [part for part in parts if part not in settings]
    params = {"settings": "/".join(settings)} if keep_settings and settings else {}
    if known := portblas.parameters(kernel, parts):
        return results.case(suite, known[0], known[1] | params)
    for index, part in enumerate(parts):
        named = re.fullmatch(r"([^:]+):(?!:)(.*)", part)
        key, value = named.groups() if named and named[1] not in params else (f"arg{index}", part)
        params[key] = value
    return results.case(suite, kernel, params)
