"""The verdicts on a project's results, in the order that git gives its commits today."""

import logging

from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.store.trends import load_trends
from results_db.verdicts.judging import Verdicts, judge


def current_verdicts(project: Project, edits_on: str | None = None) -> Verdicts:
    record_history(project, optional=True)
    verdicts = judge(load_trends(project.store, project.config.decisions, edits_on))
    for warning in verdicts.warnings:
        logging.getLogger(__name__).warning("%s", warning)
    return verdicts
