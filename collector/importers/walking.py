"""Finding the files to import in a folder, an archive or a stream."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from collector.importers.archives import Unpacker, is_tar, is_zip
from collector.importers.source import Source
from results_db.folders.own import OWN_FOLDER, is_site
from results_db.model.errors import UserError

DEEPEST_ARCHIVE = 3
_NOT_ENTERED = (".git", ".venv", "node_modules", "__MACOSX", OWN_FOLDER)
Found = Iterator[tuple[Source | UserError, bool]]


def sources(path: Path, scratch: Path) -> Found:
    """Each file, or what is wrong with it, and whether the user named it themselves."""
    if path.is_dir():
        yield from _in_folder(path, str(path), scratch, None, 0)
        return
    label, file = "standard input" if str(path) == "-" else str(path), path
    if not path.is_file():  # a pipe can be read only once
        try:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
                file = Unpacker(scratch).copy(stream, label)
        except OSError as error:
            raise UserError(f"{label}: {error.strerror}") from error
    file = Unpacker(scratch).without_gzip(file, label)
    if is_zip(file) or is_tar(file):
        unpacker = Unpacker(scratch)
        yield from _in_folder(unpacker.unpacked(file, label), label, scratch, unpacker, 1)
    else:
        yield Source(file, label, path), True


def _in_folder(top: Path, label: str, scratch: Path, outer: Unpacker | None, depth: int) -> Found:
    """`outer` unpacked the folder, which lies within `depth` archives."""
    for folder, inner, names in os.walk(top):
        entered = (name for name in inner if name not in _NOT_ENTERED)
        inner[:] = sorted(name for name in entered if not is_site(Path(folder, name)))
        for path in (Path(folder, name) for name in sorted(names)):
            if not path.is_file() or path.suffix == ".bin" or _is_asv_companion(path):
                continue
            shown, unpacker = str(Path(label, path.relative_to(top))), outer or Unpacker(scratch)
            try:
                file = unpacker.without_gzip(path, shown)
                # Wheels and NumPy's files are zip archives too. CI zips whatever it is given.
                if path.suffix.lower() != ".zip" and not (outer and is_tar(file)):
                    yield Source(file, shown, path), False
                elif depth == DEEPEST_ARCHIVE:
                    raise UserError(f"{shown} is over the limit of {depth} archives in one another")
                else:
                    unpacked = unpacker.unpacked(file, shown)
                    yield from _in_folder(unpacked, shown, scratch, unpacker, depth + 1)
            except UserError as error:
                yield error, False


def _is_asv_companion(path: Path) -> bool:
    """Other tools write a benchmarks.json too, but with no machine folders beside it."""
    return path.name == "machine.json" or (
        path.name == "benchmarks.json" and any(path.parent.glob("*/machine.json"))
    )
