"""`import` and `export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kerneltrend.cli import options
from results_db.units import counted


class ExportFormat(StrEnum):
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def import_(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Long CSV files; - is standard input.")
    ],
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="For files that name none.  [default: HEAD]")
    ] = None,
    machine: options.MachineName = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Add results from files to the store.

    A file is stored whole or not at all, and importing it again adds nothing.

    Example: kerneltrend import results.csv
    """
    from kerneltrend.project import Project
    from kerneltrend.workflows.importing import import_file

    project = Project.open(repo, db)
    for path in paths:
        label, added, commits, notes = import_file(project, path, commit, machine)
        stored = f"{counted(added.results, 'result')} of {counted(commits, 'commit')}"
        known = f"; {added.known:,} were there already" if added.known else ""
        print(f"{label}: stored {stored}{known}", flush=True)
        for note in notes:
            print(f"  {note}", file=sys.stderr)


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
    from kerneltrend.project import Project
    from kerneltrend.workflows.exporting import export_results

    ending = output.suffix.lower()[1:] if output else ""
    chosen = file_format or (ending if ending in list(ExportFormat) else "csv")
    export_results(Project.open(repo, db).store, chosen, None if str(output) == "-" else output)
