"""Which suites are meant where none is named or configured."""

from kerneltrend.project import Project
from results_db.store.queries import measured_cases


def stored_suites(project: Project) -> list[str]:
    """Where no suite is configured, the suite files that have been run here."""
    stored = {} if project.config.suites else measured_cases(project.store)
    files = {project.root / name for _, name in stored.values() if name}
    return sorted(str(file) for file in files if file.is_file())
