"""`compare` on results that are already stored."""

from kerneltrend.commands.compare.sides import sides
from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.store.queries import machine_names
from results_db.verdicts.comparison import Comparison
from results_db.verdicts.stored_comparison import compare_commits, compare_machines


def compare_stored(project: Project, base: str, head: str, machine: str | None) -> Comparison:
    decisions = project.config.decisions
    machines = {decisions.machine(each).name for each in machine_names(project.store)} | {
        each.processor for each in machine_names(project.store)
    }
    are_commits = project.repository and len(project.repository.resolve({base, head})) == len(
        {base, head}
    )
    if {base, head} <= machines and not are_commits:
        return compare_machines(project.store, decisions, base, head)
    comparison = sides(project, base, head)
    if project.store.exists():
        record_history(project, optional=True)
        here = project.repository.head() if project.repository else None
        compare_commits(
            project.store, decisions, comparison, here or "", project.is_dirty(), machine
        )
    else:
        comparison.notes.append("There is no store yet; `kerneltrend run` or --run measures.")
    return comparison
