"""Which pull request is meant: from options, and from what GitHub Actions tells a job."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from kerneltrend.project import Project
from results_db.model.errors import UserError
from results_db.model.forge import web_address

_GITHUB = "https://github.com"


class PullRequest(NamedTuple):
    repository: str  # owner/name
    number: int
    head: str | None  # the commit that the job was started for, when run in a job


def repository_name(project: Project) -> str | None:
    """Of a repository on the GitHub that the token is for."""
    if named := os.environ.get("GITHUB_REPOSITORY"):
        return named
    origin = web_address(project.repository.origin()) if project.repository else None
    if origin and (origin.startswith(f"{_GITHUB}/") or "GITHUB_API_URL" in os.environ):
        return origin.split("/", 3)[3]
    return None


def api_address() -> str:
    return os.environ.get("GITHUB_API_URL") or "https://api.github.com"


def forge(repository: str | None) -> str | None:
    """What precedes `blob/` in the address of a file."""
    return repository and f"{os.environ.get('GITHUB_SERVER_URL') or _GITHUB}/{repository}/"


def pages_address(repository: str | None) -> str | None:
    """github.com's usual one, which also redirects to a custom domain."""
    if not repository or api_address().rstrip("/").endswith(("/api/v3", ".ghe.com")):
        return None
    owner, _, name = repository.partition("/")
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" + ("" if name.lower() == host else f"/{name}")


def checked_name(repository: str | None) -> str:
    if not repository or not re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", repository):
        raise UserError(
            "origin is not on github.com; set GITHUB_REPOSITORY to OWNER/NAME, and for another "
            "server GITHUB_API_URL"
        )
    return repository


def pull_request(repository: str | None, number: int | None) -> PullRequest:
    repository, event = checked_name(repository), _event()
    own = event.get("pull_request") or {}
    number = number or own.get("number")
    if not number:
        raise UserError("this job is not for a pull request, so give --pr NUMBER")
    head = own.get("head", {}).get("sha") or event.get("workflow_run", {}).get("head_sha")
    return PullRequest(repository, number, head)


def _event() -> dict[str, Any]:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        return dict(json.loads(Path(path).read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path}, named by GITHUB_EVENT_PATH, is not an event: {error}") from error
