"""`import` and `export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kerneltrend.cli import options
from results_db.model.errors import BadOption, UserError
from results_db.model.metrics import Direction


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
    processor: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The GPU that did the work, if the file names a CPU."),
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The suite to file the results under.")
    ] = None,
    better: Annotated[
        Direction | None, typer.Option(help="For figures that are neither times nor rates.")
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option("--unit", metavar="UNIT", help="For a table's values that name none."),
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For a table that names none.  [default: the file's name]"
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TITLE=ROLE",
            help="What a table's column holds: parameter, value, kernel, ignore, or a unit.",
        ),
    ] = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Add other tools' results to the store.

    It recognises Google Benchmark, nvbench, Catch2, nanobench, pytest-benchmark, pyperf, hyperfine,
    asv, github-action-benchmark, rocSOLVER, Daisytuner, long CSV and wide tables (Triton,
    Liger-Kernel, CUTLASS, rocblas-bench or your own) by their content. A file is stored whole or
    not at all, and importing it again adds nothing.

    Example: kerneltrend import .asv/results
    """
    from collector.importers.guidance import Guidance
    from kerneltrend.commands.import_.filing import Overrides
    from kerneltrend.commands.import_.run import import_paths
    from kerneltrend.project import Project
    from kerneltrend.reports.imported import print_import

    pairs = [each.rpartition("=") for each in column or ()]
    if not all(title.strip() for title, _, _ in pairs):
        raise BadOption("--column needs a title and a role, as in --column N=parameter")
    roles = {title.strip(): role.strip() for title, _, role in pairs}
    guidance = Guidance(unit and unit.strip(), kernel and kernel.strip(), roles)
    given = Overrides(commit, machine, suite, better, guidance, processor and processor.strip())
    project = Project.open(repo, db)
    report = import_paths(project, paths, given)
    print_import(report, project.config.decisions)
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
    """Write every stored result as CSV, JSON or Parquet.

    Example: kerneltrend export --format parquet -o results.parquet
    """
    from kerneltrend.commands.export import export_results
    from kerneltrend.project import Project

    ending = output.suffix.lower()[1:] if output else ""
    chosen = file_format or (ending if ending in list(ExportFormat) else "csv")
    export_results(Project.open(repo, db).store, chosen, None if str(output) == "-" else output)
