"""Finding the files to import in a folder, an archive or a stream."""

import gzip
import os
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from collector.importers.source import Source
from results_db.folders.own import OWN_FOLDER, is_site
from results_db.model.errors import UserError

LARGEST_UNPACKED = 4 << 30
_TOO_LARGE = f"is over the limit of {LARGEST_UNPACKED >> 30} GB for streams and archives"
_NOT_ENTERED = (".git", ".venv", "node_modules", OWN_FOLDER)


def sources(path: Path, scratch: Path) -> Iterator[tuple[Source | UserError, bool]]:
    """Each file, or what is wrong with it, and whether the user named it themselves."""
    if path.is_dir():
        yield from _in_folder(path, str(path), scratch)
        return
    label, file = "standard input" if str(path) == "-" else str(path), path
    if not path.is_file():  # a pipe can be read only once
        try:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
                file = _copy(stream, label, scratch)
        except OSError as error:
            raise UserError(f"{label}: {error.strerror}") from error
    file = _unzipped(file, label, scratch)
    with file.open("rb") as stream:
        is_archive = stream.read(262)[257:] == b"ustar"
    if is_archive:
        yield from _in_folder(_unpacked(file, label, scratch), label, scratch)
    else:
        yield Source(file, label, path), True


def _in_folder(top: Path, label: str, scratch: Path) -> Iterator[tuple[Source | UserError, bool]]:
    for folder, inner, names in os.walk(top):
        entered = (name for name in inner if name not in _NOT_ENTERED)
        inner[:] = sorted(name for name in entered if not is_site(Path(folder, name)))
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file() and path.suffix != ".bin" and not _is_asv_companion(path):
                shown = str(Path(label, path.relative_to(top)))
                try:
                    yield Source(_unzipped(path, shown, scratch), shown, path), False
                except UserError as error:
                    yield error, False


def _is_asv_companion(path: Path) -> bool:
    """Other tools write a benchmarks.json too, but with no machine folders beside it."""
    return path.name == "machine.json" or (
        path.name == "benchmarks.json" and any(path.parent.glob("*/machine.json"))
    )


def _unzipped(path: Path, label: str, scratch: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(2) != b"\x1f\x8b":
                return path
        with gzip.open(path) as stream:
            return _copy(stream, label, scratch)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{label} cannot be read: {error}") from error


def _copy(stream: IO[bytes] | gzip.GzipFile, label: str, scratch: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        while chunk := stream.read(1 << 22):
            if copy.write(chunk) and copy.tell() > LARGEST_UNPACKED:
                raise UserError(f"{label} {_TOO_LARGE}")
    return Path(copy.name)


def _unpacked(path: Path, label: str, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        with tarfile.open(path) as archive:
            members = [member for member in archive if member.isfile()]
            if sum(member.size for member in members) > LARGEST_UNPACKED:
                raise UserError(f"{label} {_TOO_LARGE}")
            archive.extractall(folder, members, filter="data")
    except tarfile.TarError as error:
        raise UserError(f"{label} cannot be unpacked: {error}") from error
    return folder
