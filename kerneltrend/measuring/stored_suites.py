"""Which suites are meant where none is named or configured."""

from kerneltrend.project import Project
from results_db.store.queries import measured_cases


def stored_suites(project: Project) -> list[str]:
    """Where no suite is configured, the suite files that have been run here."""
    names = (
        {}
        if project.config.suites
        else {file for _, file in measured_cases(project.store).values()}
    )
    return sorted(
        str(project.root / name) for name in names if name and (project.root / name).is_file()
    )
