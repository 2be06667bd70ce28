"""hyperfine's `--export-json`."""

from collections.abc import Iterator, Mapping
from typing import Any

from collector.importers import results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.records import Machine, Result, Run


def recognises(source: Source) -> bool:
    return source.first_has("results", "command", "mean")


def read(source: Source) -> Batch:
    found: list[Result] = []
    earlier_peak = 0.0
    for index, entry in enumerate(source.json["results"], 1):
        with source.at(f"result {index}"):
            # On Unix, each figure is the largest of all that hyperfine has run so far.
            peaks = [results.number(each) for each in entry.get("memory_usage_byte") or ()]
            own = [each for each in peaks if not earlier_peak or each != earlier_peak]
            if peaks and not own:
                source.notes.append("left out memory figures that repeat an earlier command's peak")
            found += _results(entry, own)
            earlier_peak = max([earlier_peak, *peaks])
    return Batch.of([(Run("", Machine("")), results.merged(found))])


def _results(entry: Mapping[str, Any], memory: list[float]) -> Iterator[Result]:
    single = {} if entry.get("parameter") is None else {"parameter": entry["parameter"]}
    case = results.case("hyperfine", entry["command"], entry.get("parameters") or single)
    time = results.quantity(case, "s")
    # With --ignore-failure a failed run has an ordinary time.
    if failures := [code for code in entry.get("exit_codes") or () if results.number(code) != 0]:
        how = "a signal" if failures[0] is None else f"exit status {failures[0]}"
        yield results.failed(time, f"{len(failures)} of its runs failed, the first with {how}")
        return
    statistic = "median" if "median" in entry else "mean"
    value, samples = results.number(entry[statistic]), entry.get("times") or ()
    yield results.stated(time, "s", value, samples, timer=f"hyperfine {statistic}")
    if memory:
        yield results.stated(results.quantity(case, "byte"), "byte", samples=memory)
