"""What `import` stored, and how it read the tables' columns."""

import sys

from rich.text import Text

from kerneltrend.commands.import_.reading import ImportReport, TableReading
from kerneltrend.reports import tables
from kerneltrend.reports.baselines import against_baselines
from results_db.model.decisions import Decisions
from results_db.model.records import Result
from results_db.model.units import counted

_MOST_TABLES = 20


def print_import(report: ImportReport, decisions: Decisions) -> None:
    if report.formats:
        files = ", ".join(counted(n, f"{name} file") for name, n in report.formats.items())
        statuses = ", ".join(f"{n:,} {name}" for name, n in report.statuses.items() if n)
        stored = f"{counted(report.added.results, 'result')} of {counted(report.commits, 'commit')}"
        known = f"; {report.added.known:,} were there already" if report.added.known else ""
        lines = [f"Read {files} ({statuses}) and stored {stored}{known}.", *_tables(report.tables)]
        print("\n".join(lines), flush=True)
    _print_baselines(report.newest, decisions)
    for note in report.notes:
        print(f"note: {note}", file=sys.stderr)
    for error in report.errors:
        print(f"error: {error}", file=sys.stderr)


def _print_baselines(results: list[Result], decisions: Decisions) -> None:
    by_kernel: dict[tuple[str, str], list[Result]] = {}
    for each in results:
        case = decisions.case(each.quantity.case)
        renamed = each._replace(quantity=each.quantity._replace(case=case))
        by_kernel.setdefault(case[:2], []).append(renamed)
    console = tables.console()
    for (suite, kernel), own in list(by_kernel.items())[:_MOST_TABLES]:
        if parts := list(against_baselines(decisions, own)):
            for part in ("", Text(f"{suite}/{kernel}", "bold"), *parts):
                console.print(part)


def _tables(readings: list[TableReading]) -> list[str]:
    alike: dict[tuple[object, ...], list[TableReading]] = {}
    for table in readings:
        alike.setdefault((table.kernel, *table.columns.items()), []).append(table)
    lines = []
    for first, *others in list(alike.values())[:_MOST_TABLES]:
        more = f" and {counted(len(others), 'more file')}" if others else ""
        kernel = f", as the kernel {first.kernel}" if first.kernel else ""
        lines.append(f"The columns of {first.label}{more}{kernel}:")
        titles: dict[str, list[str]] = {}
        for title, meaning in first.columns.items():
            titles.setdefault(meaning, []).append(title)
        lines += [f"  {', '.join(own)}: {meaning}" for meaning, own in titles.items()]
    if len(alike) > _MOST_TABLES:
        lines.append(f"Not shown: {counted(len(alike) - _MOST_TABLES, 'more table')}.")
    return lines
