"""`init`, `sync` and `comment`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kerneltrend.cli import options
from kerneltrend.commands.sync import Way
from kerneltrend.reports.paths import short_path
from results_db.model.errors import UserError
from results_db.model.units import counted


class Cuda(StrEnum):
    CUDA12 = "cuda12"
    CUDA13 = "cuda13"


def init(
    github: Annotated[
        bool, typer.Option("--github", help="Also write the workflows for GitHub Actions.")
    ] = False,
    gpu: Annotated[
        Cuda | None, typer.Option(help="Also measure on a self-hosted runner labelled gpu.")
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Let a slowdown fail its pull request.")
    ] = False,
    issues: Annotated[
        bool, typer.Option("--issues", help="Let the nightly job open an issue for each culprit.")
    ] = False,
    install_from: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="kerneltrend's git URL, for the workflows.  [default: as installed]"
        ),
    ] = None,
    repo: options.Repo = None,
) -> None:
    """Write kerneltrend.toml, and on request the workflows.

    It takes up the project's asv, pytest or Google Benchmark suites, or else writes an example.
    Files that exist are kept.

    Example: kerneltrend init --github
    """
    from kerneltrend.commands.init.files import initialise
    from kerneltrend.commands.init.workflows import Workflows
    from kerneltrend.project import Project

    if not github and (gpu or fail_on_regression or issues or install_from):
        raise UserError("--gpu, --fail-on-regression, --issues and --install-from go with --github")
    extra = gpu and gpu.value
    workflows = Workflows(install_from, extra, fail_on_regression, issues) if github else None
    outcome = initialise(Project.open(repo, None), workflows)
    for file, action in outcome.files.items():
        print(action.format(short_path(file)))
    print("\nNext:")
    for number, step in enumerate(outcome.steps, 1):
        print(f"  {number}. {step}")


def sync(
    remote: Annotated[
        str, typer.Argument(metavar="[REMOTE]", help="A git remote or URL, or a folder.")
    ] = "origin",
    only: Annotated[Way | None, typer.Option(help="Go one way.")] = None,
    branch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The data branch.  [default: kerneltrend-data]"),
    ] = None,
    db: options.Db = None,
    repo: options.Repo = None,
) -> None:
    """Exchange results with a git remote or a shared folder.

    It pulls the runs that the store lacks, and pushes those that the remote lacks.

    Example: kerneltrend sync /shared/results
    """
    from kerneltrend.commands.sync.run import sync
    from kerneltrend.project import Project
    from kerneltrend.reports.progress import Terminal

    with Terminal() as terminal:
        done = sync(Project.open(repo, db), remote, branch, only, terminal)
    skipped = f"; skipped {counted(len(done.skipped), 'file')}" if done.skipped else ""
    print(
        f"Pulled {counted(len(done.pulled), 'run')} and pushed {len(done.pushed):,} "
        f"({done.remote.label}){skipped}."
    )


def comment(
    verdicts: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Files from `compare --format json`, or folders of them; - is standard input.",
        ),
    ],
    number: Annotated[
        int | None,
        typer.Option(
            "--pr",
            metavar="N",
            parser=options.count,
            help="The pull request.  [default: the job's]",
        ),
    ] = None,
    site: options.Site = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the comment, and post nothing.")
    ] = False,
    repo: options.Repo = None,
) -> None:
    """Post a comparison as a comment on a GitHub pull request.

    A later call updates the same comment. The token is taken from GITHUB_TOKEN.

    Example: kerneltrend compare main --run --format json | kerneltrend comment - --pr 12
    """
    from kerneltrend.commands.comment import read_verdicts
    from kerneltrend.integrations.github import comments, pull_request
    from kerneltrend.integrations.github.api import GitHub
    from kerneltrend.project import Project
    from kerneltrend.reports.markdown import comment_text
    from kerneltrend.reports.progress import Terminal

    project = Project.open(repo, None)
    repository = pull_request.repository_name(project)
    site = site or pull_request.pages_address(repository)
    text = comment_text(read_verdicts(verdicts), site, pull_request.forge(repository))
    if only_print:
        print(text, end="")
        return
    pull = pull_request.pull_request(repository, number)
    github = GitHub.from_environment("write to pull requests, or use --print", Terminal().warn)
    print(comments.keep_current(github, pull, text))
