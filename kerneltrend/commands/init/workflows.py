"""What the workflows install, and what the user must still do for them to run."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from collector.system.installation import installed_from
from collector.workspace.git import Repository
from kerneltrend.commands.init.pyproject import is_package
from kerneltrend.project import Project
from results_db.model.errors import UserError
from results_db.model.forge import web_address, without_credentials

_CHECKOUT = "."  # as the place to install from: the project is kerneltrend itself


class Workflows(NamedTuple):
    install_from: str | None
    gpu: str | None  # the extra that the GPU runner needs
    gate: bool
    issues: bool


def install_source(given: str | None) -> str:
    """What pip installs in the workflows: a git URL, without credentials."""
    if given is None:
        origin = installed_from()
        url = origin.url if origin else ""
        return without_credentials(url) if url.startswith("git+") else _source_of_clone(url)
    if given == _CHECKOUT:
        return given
    if Path(given).exists():
        return f"git+{Path(given).resolve().as_uri()}"
    url = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", given.removeprefix("git+"))
    if not re.fullmatch(r"\w+://\S+", url):
        raise UserError(
            f"--install-from {given!r} is not a git URL, such as https://HOST/PATH.git@TAG"
        )
    return without_credentials(f"git+{url}")


def _source_of_clone(url: str) -> str:
    folder = Path(unquote(url.removeprefix("file://")))
    clone = Repository.containing(folder) if url.startswith("file://") and folder.is_dir() else None
    if clone is None or clone.root != folder.resolve() or not clone.head():
        raise UserError(
            "the workflows install kerneltrend from a git URL, and this copy did not come from "
            "one; give --install-from URL"
        )
    address = web_address(clone.origin()) or clone.origin() or str(clone.root)
    return f"{install_source(address)}@{clone.head()}"


def project_requirements(project: Project, source: str) -> str | None:
    """pip's arguments for what the project's kernels import."""
    is_editable = is_package(project.root) and source != _CHECKOUT
    arguments = ["--requirement requirements.txt"] * (project.root / "requirements.txt").exists()
    return " ".join(arguments + ["--editable ."] * is_editable) or None


def steps_on_github(
    repository: Repository, trunk: str, source: str, workflows: Workflows
) -> list[str]:
    address = web_address(repository.origin())
    settings = f"{address}/settings/pages" if address else "the repository's Settings > Pages"
    steps = [f'Choose "GitHub Actions" as the source in {settings}. The site will be public.']
    if source.startswith(("git+file:", "git+ssh:")):
        steps.append(
            f"GitHub's runners cannot reach {source}: in the workflows, set KERNELTREND to a URL "
            "that they can."
        )
    if workflows.gpu:
        steps.append(
            "Give your GPU runner the label gpu. In Settings > Actions, require approval for all "
            "outside contributors."
        )
    return [*steps, f"Commit these files, and push them to {trunk}."]
