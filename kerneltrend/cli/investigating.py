"""`investigate`."""

from typing import Annotated

import typer

from kerneltrend.cli import options


def investigate(
    time_limit: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", parser=options.seconds, help="When to stop, builds included."
        ),
    ] = 1800,
    output: options.TableOrJson = options.Plain.TABLE,
    machine: options.MachineName = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Measure the open findings again: dismiss each, or name and explain its culprit.

    It goes on where it last stopped, and repeats nothing.

    Example: kerneltrend investigate --time-limit 600
    """
    from kerneltrend.commands.investigate.run import investigate
    from kerneltrend.project import Project
    from kerneltrend.reports.investigation import show_investigation
    from kerneltrend.reports.progress import Terminal

    project = Project.open(repo, db)
    with Terminal() as terminal:
        done = investigate(project, machine, time_limit, terminal)
    show_investigation(done, output is options.Plain.JSON, project.forge())
