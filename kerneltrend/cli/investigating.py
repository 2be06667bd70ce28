"""`investigate`."""

import sys
from functools import partial
from typing import Annotated

import typer

from kerneltrend.cli import options
from results_db.model.errors import UserError


def investigate(
    time_limit: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", parser=options.seconds, help="When to stop, builds included."
        ),
    ] = 1800,
    output: options.TableOrJson = options.Plain.TABLE,
    issues: Annotated[
        bool, typer.Option("--issues", help="Keep a GitHub issue for each culprit.")
    ] = False,
    site: options.Site = None,
    machine: options.MachineName = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Name and explain the culprit of each open finding.

    It measures each finding again, and dismisses those that do not reproduce. It goes on where it
    last stopped, and repeats nothing. --issues takes its token from GITHUB_TOKEN.

    Example: kerneltrend investigate --time-limit 600
    """
    from kerneltrend.commands.investigate.run import investigate
    from kerneltrend.integrations.github import pull_request
    from kerneltrend.integrations.github.api import GitHub
    from kerneltrend.integrations.github.issues import keep_issues
    from kerneltrend.project import Project
    from kerneltrend.reports.investigation import show_investigation
    from kerneltrend.reports.issues import CulpritIssues
    from kerneltrend.reports.progress import Terminal

    if site and not issues:
        raise UserError("--site goes with --issues")
    project = Project.open(repo, db)
    if issues:  # before the measuring, which may take long
        name = pull_request.checked_name(pull_request.repository_name(project))
        github = GitHub.from_environment("write issues, or leave --issues out", Terminal().warn)
    with Terminal() as terminal:
        done = investigate(project, machine, time_limit, terminal)
    show_investigation(done, output is options.Plain.JSON, project.forge())
    if issues:
        site = site or pull_request.pages_address(name)
        texts = CulpritIssues(done, site, pull_request.forge(name))
        keep_issues(github, name, texts.wanted(), texts.ending, partial(print, file=sys.stderr))
