"""Replacing a site's folder whole, or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from results_db.errors import UserError
from results_db.folders import SITE_MARK, is_site


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder to fill, which takes the place of `folder` if nothing goes wrong."""
    target = folder.resolve()
    if target.exists() and not is_site(target) and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{folder} is not a site that kerneltrend built; name another with -o")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=target.parent, prefix=f".{target.name}-building-"))
    draft, old = scratch / "new", scratch / "old"
    try:
        draft.mkdir()
        yield draft
        (draft / SITE_MARK).write_text("`kerneltrend build` replaces this whole folder.\n")
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)
