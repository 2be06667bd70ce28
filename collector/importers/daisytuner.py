"""The text reports that Daisytuner posts on pull requests, one or several to a file."""

import re

from collector.importers import results
from collector.importers.cells import number_reader
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.records import Machine, Result, Run
from results_db.model.units import seconds_fraction

_HEADING = re.compile(r"Daisytuner Report\s*[-–]\s*(.+?)\s*\(([^()\n]+)\)", re.IGNORECASE)
_MARKED = re.compile(r"\s*[-+#!]\s+(?!Benchmark\s+Runtime)(?=\w)", re.IGNORECASE)
_ROW = re.compile(
    r"(.+?)\s+([\d.,]+|n/a|nan)\s*([a-zµμ]+)\s+(\S+\s*%|n/a)(\s+\S+)?\s*", re.IGNORECASE
)


def recognises(source: Source) -> bool:
    return _HEADING.search(source.head) is not None


def read(source: Source) -> Batch:
    reports: list[tuple[Run, list[Result]]] = []
    suite, in_table = "", False
    for number, line in enumerate(source.text.splitlines(), 1):
        with source.at(f"line {number}"):
            if heading := _HEADING.search(line):
                suite, in_table = heading[1], True
                reports.append((Run("", Machine(heading[2].strip())), []))
            elif line.strip() == "```" and reports and reports[-1][1]:
                in_table = False  # what follows is prose
            elif in_table and (marker := _MARKED.match(line)):
                reports[-1][1].append(_result(suite, line[marker.end() :]))
    return Batch.of((run, results.merged(found)) for run, found in reports)


def _result(suite: str, text: str) -> Result:
    row = _ROW.fullmatch(text)
    if not row or not seconds_fraction(row[3]):
        raise ValueError(f"{text!r:.60} is not like `gemm 1.52 ms +0.31% N/A`; is it cut off?")
    try:
        value = number_reader([row[2]], ",")(row[2])
    except ValueError as error:
        raise ValueError(f"{row[2]!r} {error}") from None
    return results.stated(results.quantity(results.case(suite, row[1]), row[3]), row[3], value)
