"""Writing the config, the example suite and the workflows."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from collector.runners.programs.suite import CommandSuite
from collector.system.installation import for_pip
from kerneltrend.commands.init.asv_project import find_asv
from kerneltrend.commands.init.cmake_project import google_benchmarks
from kerneltrend.commands.init.found import Found
from kerneltrend.commands.init.pytest_project import find_pytest
from kerneltrend.commands.init.rendering import render
from kerneltrend.commands.init.workflows import (
    Workflows,
    install_source,
    project_requirements,
    steps_on_github,
)
from kerneltrend.config.file import FILE_NAME
from kerneltrend.project import Project
from kerneltrend.project.workflows import outdated_workflows
from results_db.model.errors import UserError
from results_db.model.metrics import INSTRUCTIONS
from results_db.model.records import RefKind

_EXAMPLE = "benchmarks/kernels.py"
_WORKFLOWS = [
    f"kerneltrend-{name}.yml" for name in ("trends", "investigate", "site", "verdict", "comment")
]


@dataclass
class Outcome:
    files: dict[Path, str] = field(default_factory=dict)  # a message each; {} is its name
    steps: list[str] = field(default_factory=list)


def initialise(project: Project, workflows: Workflows | None) -> Outcome:
    texts, outcome, found = {}, Outcome(), Found()
    trunk, programs = _trunk(project), dict[str, str]()
    if (project.root / FILE_NAME).exists():
        outcome.files[project.root / FILE_NAME] = "Kept {}"
        if workflows and not project.config.suites:
            raise UserError(f"{FILE_NAME} lists no suite for the workflows; add a [suites.NAME]")
    else:
        programs = google_benchmarks(project.root)
        find_asv(project.root, found)
        if project.repository:
            find_pytest(project.root, found)
            branches = {ref.name for ref in project.repository.refs(None)}
            trunk = found.branch if found.branch in branches else trunk
        facts = {"name": project.root.name, "trunk": trunk, "programs": programs, "found": found}
        texts[FILE_NAME] = render(FILE_NAME, **facts, suite=_EXAMPLE)
        outcome.steps += dict.fromkeys(found.steps)
        if programs or found.suites:
            outcome.steps.append(f"Check the suites in {FILE_NAME}, and try `kerneltrend run`.")
        else:
            texts[_EXAMPLE] = render("kernels.py.in")
            outcome.steps.append(f"Put your own kernels in {_EXAMPLE}, and try `kerneltrend run`.")
    if workflows:
        if project.repository is None or trunk is None:
            raise UserError(
                f"--github needs a git repository with a branch, and {project.root} has none"
            )
        source = for_pip(install_source(workflows.install_from))
        is_isolated = found.environments or project.config.environments
        installer = None if is_isolated else project_requirements(project, source)
        values: dict[str, Any] = {"trunk": trunk, "source": source, "install_project": installer}
        suites = project.config.suites.values()
        values["has_programs"] = bool(programs) or any(isinstance(x, CommandSuite) for x in suites)
        values["counts"] = any(INSTRUCTIONS.name in each.settings.measure for each in suites)
        values["python"] = "{}.{}".format(*sys.version_info)
        if workflows.gpu:
            texts[".github/actionlint.yaml"] = render("actionlint.yaml")
        for name in _WORKFLOWS:
            texts[f".github/workflows/{name}"] = render(name, **values, **workflows._asdict())
        outcome.steps += steps_on_github(project.repository, trunk, source, workflows)
    else:
        has_past = project.repository and project.repository.resolve({"HEAD~20"})
        past = "HEAD~20..HEAD" if has_past else "HEAD"
        outcome.steps += [
            f"Commit, and measure the past with `kerneltrend run --commits {past}`.",
            "`kerneltrend changes` says what got slower, and `kerneltrend build` makes the site.",
        ]
    if advice := outdated_workflows(project.root):
        outcome.steps.insert(0, advice)
    for name, text in texts.items():
        outcome.files[project.root / name] = _write(project.root / name, text)
    return outcome


def _write(file: Path, text: str) -> str:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return "Wrote {}"
    is_current = file.read_bytes() == text.encode()
    return "Kept {}" if is_current else "Kept {}; delete it to get a new one"


def _trunk(project: Project) -> str | None:
    if project.repository is None:
        return None
    refs = project.repository.refs(project.config.branch)
    trunks = [ref.name for ref in refs if ref.kind is RefKind.TRUNK]
    return trunks[0] if trunks else project.config.branch or project.repository.branch() or None
