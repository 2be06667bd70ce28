"""The peak of a call's allocations on the host, Python's and native ones, from memray."""

from pathlib import Path
from typing import Any

from collector.backends.timers import Call
from collector.system.installation import install_command
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError


def load_memray() -> Any:
    try:
        import memray
    except ImportError as error:
        raise UnavailableError(
            f"peak_memory needs memray; `{install_command('memory')}` installs it"
        ) from error
    return memray


def peak_bytes(run: Call) -> int:
    """What was allocated before the call does not count, and neither does freeing it."""
    memray = load_memray()
    with scratch_folder() as folder:
        file = Path(folder, "allocations")
        # Python's own pools would hide a small object, or show it as a megabyte.
        with memray.Tracker(
            file, trace_python_allocators=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS
        ):
            run()
        with memray.FileReader(file) as reader:
            return int(reader.metadata.peak_memory)
