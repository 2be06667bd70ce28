"""Which pull request is meant: from options, and from what GitHub Actions tells a job."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from kerneltrend.project import Project
from results_db.errors import UserError
from results_db.forge import web_address

_GITHUB = "https://github.com"


class PullRequest(NamedTuple):
    repository: str  # owner/name
    number: int
    head: str | None  # the commit that the job was started for, if a job asks


def repository_name(project: Project) -> str | None:
    origin = web_address(project.repository.origin()) if project.repository else None
    from_origin = origin.split("/", 3)[3] if origin and "github" in origin.split("/")[2] else None
    return os.environ.get("GITHUB_REPOSITORY") or from_origin


def api_address(project: Project) -> str:
    """A token for one GitHub must not be sent to another."""
    origin = web_address(project.repository.origin()) if project.repository else None
    server = "/".join((origin or "").split("/")[:3])
    is_enterprise = "github" in server and not server.endswith(("/github.com", ".github.com"))
    guess = f"{server}/api/v3" if is_enterprise else "https://api.github.com"
    return os.environ.get("GITHUB_API_URL") or guess


def pages_address(repository: str | None) -> str | None:
    """github.com's usual one, which also redirects to a custom domain."""
    if not repository or os.environ.get("GITHUB_SERVER_URL", _GITHUB) != _GITHUB:
        return None
    owner, _, name = repository.partition("/")
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" + ("" if name.lower() == host else f"/{name}")


def pull_request(repository: str | None, number: int | None) -> PullRequest:
    if not repository or not re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", repository):
        raise UserError("origin is not on GitHub; set GITHUB_REPOSITORY to OWNER/NAME")
    event = _event()
    own = event.get("pull_request") or {}
    number = number or own.get("number")
    if not number:
        raise UserError("this is no pull request's job, so give --pr NUMBER")
    head = own.get("head", {}).get("sha") or event.get("workflow_run", {}).get("head_sha")
    return PullRequest(repository, number, head)


def _event() -> dict[str, Any]:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        return dict(json.loads(Path(path).read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path}, named by GITHUB_EVENT_PATH, is no event: {error}") from error
