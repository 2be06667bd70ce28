"""Keeping a finished run that the store cannot take, so that hours of measuring are not lost."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from kerneltrend.integrations.remotes.folder import Folder
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError
from results_db.model.records import Result, Run
from results_db.run_files.transfer import stored_runs, write_files
from results_db.store.writing import save_progress


def set_aside(
    store: Path, run: Run, results: Sequence[Result], error: UnavailableError
) -> UnavailableError:
    """Write it as run files beside the store, or else among the temporary files."""
    try:
        with scratch_folder() as scratch:
            spare = scratch / "spare.duckdb"
            save_progress(spare, run, results)
            files = write_files(spare, list(stored_runs(spare)))
    except (OSError, UnavailableError):
        return error
    for folder in (store.parent / "unsaved", scratch.parent / f"kerneltrend-unsaved-{run.uid}"):
        try:
            Folder(folder).add(files)
        except OSError:
            continue
        words = shlex.join([str(folder.absolute()), "--only", "pull", "--db", str(store)])
        return UnavailableError(f"{error}. The run is kept: `kerneltrend sync {words}` stores it")
    return error
