"""One `import`: reading all its files, and then storing them together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from collector.importers.wide.spellings import Spellings
from kerneltrend.commands.import_.filing import (
    Overrides,
    full_hashes,
    named_machines,
    on_processor,
    renamed,
)
from kerneltrend.commands.import_.reading import (
    ImportReport,
    ReadFile,
    check_guidance,
    read_path,
)
from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.folders.scratch import scratch_folder
from results_db.model.batch import Batch
from results_db.model.records import Result, Run
from results_db.model.units import counted
from results_db.store.queries import stored_quantities
from results_db.store.writing import add_batches


def import_paths(project: Project, paths: Sequence[Path], given: Overrides) -> ImportReport:
    """Store each file whole or not at all; a bad one does not stop the others."""
    report = ImportReport()
    with scratch_folder() as scratch:
        files = [
            file for path in paths for file in read_path(path, scratch, given.guidance, report)
        ]
    if not files:
        return report
    check_guidance(given.guidance, report)
    files = [file._replace(batch=renamed(file.batch, given)) for file in files]
    batches = _in_known_spellings(files, project.store)
    runs = [run for batch in batches for run in batch.runs]
    commits = full_hashes(project, {run.commit for run in runs}, given.commit, report.notes)
    found = {run.machine for run in runs}
    if given.processor:
        machines = on_processor(found, given.machine, given.processor)
    else:
        machines = named_machines(found, given.machine, report.notes)
        report.notes += report.on_a_gpu[:1]
    if dirty := sum(run.dirty for run in runs):
        report.notes.append(
            f"{counted(dirty, 'run')} had uncommitted edits, and will be left out of the trends"
        )

    def filed(run: Run) -> Run:
        machine = machines[run.machine]
        uid = run.uid if machine == run.machine else None
        return replace(run, commit=commits[run.commit], machine=machine, uid=uid)

    batches = [replace(each, runs=list(map(filed, each.runs))) for each in batches]
    report.added, report.commits = add_batches(project.store, batches), len({*commits.values()})
    if given.better:
        report.notes = [note for note in report.notes if "--better" not in note]
    record_history(project)
    if any(rule.baseline for rule in project.config.decisions.rules):
        report.newest = _results_at_last_commit(batches)
    return report


def _in_known_spellings(files: Sequence[ReadFile], store: Path) -> list[Batch]:
    kernels = {each.case.kernel for file in files if file.is_wide for each in file.batch.quantities}
    spellings = Spellings(stored_quantities(store, list(kernels)))
    return [spellings.applied_to(batch) if is_wide else batch for batch, is_wide in files]


def _results_at_last_commit(batches: Sequence[Batch]) -> list[Result]:
    """On the machine of the last run that was read."""
    last = batches[-1].runs[-1]

    def is_there(run: Run) -> bool:
        return (run.commit, run.machine) == (last.commit, last.machine)

    own = (batch for batch in batches if any(map(is_there, batch.runs)))
    return [result for batch in own for run, result in batch.records() if is_there(run)]
