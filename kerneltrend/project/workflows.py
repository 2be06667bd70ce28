"""Noticing the workflows that the first release's `init` wrote."""

from pathlib import Path

from collector.system.host import text_of

_TRENDS = ".github/workflows/kerneltrend-trends.yml"


def outdated_workflows(root: Path) -> str | None:
    """What to do, if the workflow that measures also deploys."""
    if "uses: actions/deploy-pages" not in text_of(root / _TRENDS):
        return None
    return (
        f"{_TRENDS} deploys the site itself, and Pages drops a second deploy of one commit, so "
        "late results do not show. Delete .github/workflows/kerneltrend-*.yml, run `kerneltrend "
        "init --github` with your earlier options, and take your own edits back from `git diff`."
    )
