"""`import` and `export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kerneltrend.cli import options
from results_db.model.errors import UserError
from results_db.model.metrics import Direction
from results_db.model.units import counted


class ExportFormat(StrEnum):
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Files, folders or archives; - is standard input."),
    ],
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="For results that name none.  [default: HEAD]")
    ] = None,
    machine: options.MachineName = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The suite to file the results under.")
    ] = None,
    better: Annotated[
        Direction | None, typer.Option(help="For figures that are neither times nor rates.")
    ] = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Add other tools' results to the store.

    It recognises Google Benchmark, nvbench, pytest-benchmark, pyperf, hyperfine, asv,
    github-action-benchmark, rocSOLVER, Daisytuner and long CSV by their content. A file is stored
    whole or not at all, and importing it again adds nothing.

    Example: kerneltrend import .asv/results
    """
    from kerneltrend.commands.import_ import Overrides, import_paths
    from kerneltrend.project import Project

    given = Overrides(commit, machine, suite, better)
    report = import_paths(Project.open(repo, db), paths, given)
    if report.formats:
        files = ", ".join(counted(n, f"{name} file") for name, n in report.formats.items())
        statuses = ", ".join(f"{n:,} {name}" for name, n in report.statuses.items() if n)
        stored = f"{counted(report.added.results, 'result')} of {counted(report.commits, 'commit')}"
        known = f"; {report.added.known:,} were there already" if report.added.known else ""
        print(f"Read {files} ({statuses}) and stored {stored}{known}.", flush=True)
    for note in report.notes:
        print(f"note: {note}", file=sys.stderr)
    for error in report.errors:
        print(f"error: {error}", file=sys.stderr)
    raise typer.Exit(UserError.exit_status if report.errors else 0)


def export(
    file_format: Annotated[
        ExportFormat | None,
        typer.Option("--format", case_sensitive=False, help="[default: by -o's ending, else csv]"),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="[default: standard output]"),
    ] = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Write every stored result, a row for each.

    Example: kerneltrend export --format parquet -o results.parquet
    """
    from kerneltrend.commands.export import export_results
    from kerneltrend.project import Project

    ending = output.suffix.lower()[1:] if output else ""
    chosen = file_format or (ending if ending in list(ExportFormat) else "csv")
    export_results(Project.open(repo, db).store, chosen, None if str(output) == "-" else output)
