"""What nanobench renders from `templates::json()`, once or several times in a file."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from collector.importers import results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.errors import UserError
from results_db.model.records import Machine, Result, Run

_START = re.compile(r'\{\s*"results"\s*:')
_MEDIAN = re.compile(r'"median\(elapsed\)"\s*:')
_TEXT_LINE = re.compile(r'^( *"(?:title|name|unit)": )(".*"),$', re.MULTILINE)
_NO_NUMBER = re.compile(r'(?<=": )-?(nan|inf)(?=,?$)', re.MULTILINE)
_COUNTERS = {"instructions": "instructions", "cpucycles": "cycles"}


def recognises(source: Source) -> bool:
    return bool(_START.search(source.head) and _MEDIAN.search(source.head))


def read(source: Source) -> Batch:
    cases: list[Result] = []
    for index, entry in enumerate(_entries(source), 1):
        with source.at(f"result {index}"):
            cases += _results(entry)
    return Batch.of([(Run("", Machine("")), results.numbered(cases, source.notes))])


def _entries(source: Source) -> Iterator[Any]:
    text, end = _NO_NUMBER.sub("NaN", _TEXT_LINE.sub(_escaped, source.text)), 0
    while start := _START.search(text, end):
        try:
            document, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            problem = f"not valid JSON, or cut off: {error.msg}"
            raise UserError(f"{source.label}, line {error.lineno}: {problem}") from None
        yield from document["results"]


def _escaped(line: re.Match[str]) -> str:
    """nanobench does not escape the quotes and backslashes in a name."""
    with suppress(json.JSONDecodeError):
        json.loads(line[2], strict=False)
        return line[0]
    return f"{line[1]}{json.dumps(line[2][1:-1])},"


def _results(entry: Mapping[str, Any]) -> Iterator[Result]:
    """Figures are for one call, of which `batch` says how many units it handles."""
    defaults = {"title": "benchmark", "batch": 1, "complexityN": -1}
    params = {key: entry[key] for key, usual in defaults.items() if entry.get(key, usual) != usual}
    case = results.case("nanobench", entry["name"], params)
    samples = [epoch["elapsed"] for epoch in entry.get("measurements") or ()]
    median = results.number(entry["median(elapsed)"])
    yield results.stated(
        results.quantity(case, "s"), "s", median, samples, timer="nanobench median"
    )
    for key, metric in _COUNTERS.items():
        if (count := results.number(entry.get(f"median({key})"))) > 0:  # 0 without perf events
            # With a unit, they are not taken for our own exact counts.
            yield results.stated(results.quantity(case, "count", metric), "count", count)
