"""Replacing a site's folder whole, or not at all."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from results_db.errors import UserError
from results_db.folders import SITE_MARK, is_site
from results_db.scratch import scratch_folder

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder to fill, which takes the place of `folder` if nothing goes wrong."""
    target = folder.resolve()
    if target.exists() and not is_site(target) and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{folder} is not a site that kerneltrend built; name another with -o")
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(beside=target) as scratch:
        draft, old = scratch / "new", scratch / "old"
        draft.mkdir()
        try:
            yield draft
            (draft / SITE_MARK).write_text("`kerneltrend build` replaces this whole folder.\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        with suppress(OSError):
            draft.rename(target)
            return
        if not _exchanged(draft, target):
            try:
                target.rename(old)
                draft.rename(target)
            finally:
                if not target.exists():
                    old.rename(target)


def _exchanged(one: Path, other: Path) -> bool:
    """In one step, so that there is never no site. Not every system or file system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other)
    return rename is not None and rename(*paths, _RENAME_EXCHANGE) == 0
