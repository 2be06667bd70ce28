"""The project's results, in the order that git gives them today."""

from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.model.trends import Trends
from results_db.store.trends import load_trends


def current_trends(project: Project) -> Trends:
    record_history(project, optional=True)
    return load_trends(project.store, project.config.decisions)
