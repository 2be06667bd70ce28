"""`build`: from the store to a site."""

from pathlib import Path

from kerneltrend.project import Project
from kerneltrend.project.verdicts import current_verdicts
from results_db.model.names import storable
from results_db.store.cluster_runs import every_cluster_run
from results_db.store.explanations import stored_explanations
from site_builder.site import Built, build_site


def publish(project: Project, folder: Path) -> Built:
    title = project.config.title or (project.root.name if project.repository else "kerneltrend")
    cluster_runs = every_cluster_run(project.store, project.config.decisions)
    verdicts = current_verdicts(project)
    explanations = stored_explanations(project.store, project.config.decisions)
    return build_site(verdicts, cluster_runs, folder, storable(title), explanations)
