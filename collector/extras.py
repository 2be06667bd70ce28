"""The command that installs an optional part of kerneltrend."""

import json
import shlex
from importlib import metadata


def install_command(extra: str) -> str:
    """kerneltrend is not on PyPI, so this names the place that it was installed from."""
    try:
        origin = json.loads(metadata.distribution("kerneltrend").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return f"pip install '.[{extra}]'"
    url = origin["url"]
    if "vcs_info" in origin:
        url = f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    return f"pip install {editable}{shlex.quote(f'kerneltrend[{extra}] @ {url}')}"
