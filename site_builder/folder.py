"""Putting a new site in place of an old one, without removing any file that we did not write."""

import ctypes
import os
import re
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from results_db.folders.own import SITE_MARK, is_site
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UserError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_HEADING = "`kerneltrend build` wrote the files below, and replaces only them."
# The first release listed no files, but its names tell which it wrote.
_ID = r"(?:[0-9a-f]{7,64}|[a-z0-9-]+-[0-9a-f]{8})"
_WRITTEN_BY_FIRST_RELEASE = re.compile(
    rf"(?:commits|nodes)/{_ID}\.html|data/(?:commits|kernels)/{_ID}\.js"
    rf"|data/nodes/{_ID}-\w+-\w+\.js|data/(?:history|kernels|series)\.js"
    r"|(?:index|machines|history|kernel|compare|nodes)\.html|badge\.svg|feed\.xml"
    r"|static/(?:icon\.svg|site\.css|(?:cases|cluster|commit|compare|data|filters|format|front"
    r"|heatmap|history|kernel|pairs|plot|plotly\.min|points|scaling|suspects|trend|view)\.js)"
)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder to fill, whose files replace the old site's if nothing goes wrong."""
    target = folder.resolve()
    if target.exists() and not is_site(target) and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{folder} is not a site that kerneltrend built; name another with -o")
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(beside=target) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        try:
            yield draft
            new = _files_in(draft)
            _write_list(draft / SITE_MARK, new)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        with suppress(OSError):
            draft.rename(target)
            return
        present = _files_in(target)
        old = _written_by_us(target, present)
        if taken := sorted((present - old) & new):
            raise UserError(f"the site needs the name of your file {folder / taken[0]}; move it")
        if present == old and not Path.cwd().is_relative_to(target):
            _swap_folders(draft, target, scratch / "old")
        else:
            _replace_files(draft, target, old, new)


def _files_in(folder: Path) -> set[str]:
    """Without the list itself. A link to a folder counts as a file."""
    found: set[str] = set()
    for parent, folders, files in os.walk(folder):
        prefix = f"{os.path.relpath(parent, folder)}/".removeprefix("./")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found.update(prefix + name for name in (*files, *links))
    return found - {SITE_MARK}


def _write_list(file: Path, names: Set[str]) -> None:
    file.write_text("\n".join([_HEADING, *sorted(names), ""]))


def _written_by_us(site: Path, present: set[str]) -> set[str]:
    lines = (site / SITE_MARK).read_text(errors="replace").splitlines()
    if _HEADING in lines:
        return present.intersection(lines)
    return set(filter(_WRITTEN_BY_FIRST_RELEASE.fullmatch, present))


def _replace_files(draft: Path, site: Path, old: set[str], new: set[str]) -> None:
    """One file at a time. Both lists stand meanwhile, so that a kill leaves nothing unlisted."""
    _write_list(draft.with_name("both"), old | new)
    draft.with_name("both").replace(site / SITE_MARK)
    for name in sorted(new, key=lambda name: -name.count("/")):  # data before the pages on top
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(site / name)
    for name in old - new:
        (site / name).unlink(missing_ok=True)
    (draft / SITE_MARK).replace(site / SITE_MARK)


def _swap_folders(draft: Path, site: Path, spare: Path) -> None:
    """In one step where the system can, so that there is never no site."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, os.fsencode(draft), _AT_FDCWD, os.fsencode(site)
    if rename is None or rename(*paths, _RENAME_EXCHANGE):
        try:
            site.rename(spare)
            draft.rename(site)
        finally:
            if not site.exists():
                spare.rename(site)
