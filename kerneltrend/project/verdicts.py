"""The verdicts on a project's results, in the order that git gives its commits today."""

import logging
from collections.abc import Iterator

from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.model.trends import Trends
from results_db.model.units import counted
from results_db.store.trends import load_trends
from results_db.verdicts.judging import Verdicts, judge


def current_verdicts(project: Project, edits_on: str | None = None) -> Verdicts:
    record_history(project, optional=True)
    verdicts = judge(load_trends(project.store, project.config.decisions, edits_on))
    for warning in (*_cut_off(project, verdicts.trends), *verdicts.warnings):
        logging.getLogger(__name__).warning("%s", warning)
    return verdicts


def _cut_off(project: Project, trends: Trends) -> Iterator[str]:
    """A shallow clone may lack the commits that lead from the stored ones to its own."""
    history, repository = trends.history, project.repository
    off_trunk = {commit.hash for commit in history.commits[history.trunk_length :]}
    off_trunk &= {run.commit for run in trends.runs}
    if not (off_trunk and repository and repository.is_shallow()):
        return
    if lacking := off_trunk - repository.resolve(off_trunk).keys():
        count = counted(len(lacking), "measured commit")
        yield (
            f"this clone is shallow, and the trends leave out {count} that it cannot place; "
            "run `git fetch --unshallow`"
        )
