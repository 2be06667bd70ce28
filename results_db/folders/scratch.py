"""Temporary folders. Making one also removes those that a killed process left behind."""

import fcntl
import hashlib
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "kerneltrend-scratch-"
# Another host's lock may not show here, so its folders are judged by their age.
_OWN_PREFIX = PREFIX + hashlib.sha256(platform.node().encode()).hexdigest()[:6]
_FOREIGN_AGE_S = 7 * 24 * 3600


@contextmanager
def scratch_folder(beside: Path | None = None) -> Iterator[Path]:
    """In the system's place for them, or hidden beside a path that a draft is to replace."""
    parent, dot = (beside.parent, ".") if beside else (Path(tempfile.gettempdir()), "")
    for other in parent.glob(f"{dot}{PREFIX}*"):
        remove_if_abandoned(other)
    while True:
        try:
            folder = Path(tempfile.mkdtemp(prefix=dot + _OWN_PREFIX, dir=parent)).resolve()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(parent)) from error
        try:
            lock = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:  # another process removed it as abandoned before it was locked
            continue
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            break
        os.close(lock)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # in use, gone, or another user's
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _OWN_PREFIX in folder.name or time.time() - folder.stat().st_mtime > _FOREIGN_AGE_S:
                shutil.rmtree(folder, ignore_errors=True)
        finally:
            os.close(lock)
