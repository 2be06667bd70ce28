"""Opening the store: briefly, with retries, and never damaging a file we cannot use."""

import os
import random
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from results_db import schema
from results_db.errors import UnavailableError, UserError
from results_db.folders import make_folder

BUSY_WAIT_S = 60.0
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.0.0",  # so that DuckDB 1.x can read the file
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@contextmanager
def reading(path: Path) -> Iterator[DuckDBPyConnection]:
    """A read-only connection. It keeps writers out, so leave it soon."""
    if not path.exists():
        raise UserError(
            f"there is no store at {path}: `kerneltrend run` or `kerneltrend import` makes one, "
            "and --db names another"
        )
    with _explained(path):
        with _connect(path, read_only=True) as db:
            if _usable_version(db, path) == len(schema.MIGRATIONS):
                yield db
                return
        with writing(path) as db:
            yield db


@contextmanager
def writing(path: Path, patient: bool = True) -> Iterator[DuckDBPyConnection]:
    """One transaction on the store, which is created or migrated first if need be."""
    with _explained(path):
        if not path.exists():
            _create(path)
        with _connect(path, read_only=False, patient=patient) as db:
            version = _usable_version(db, path)
            if version < len(schema.MIGRATIONS):
                schema.migrate(db, version)
            db.begin()
            yield db
            db.commit()


def _create(path: Path) -> None:
    """Build the file aside, so that neither a kill nor a rival leaves half a store."""
    make_folder(path.parent)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-store-") as folder:
        draft = Path(folder, "store.duckdb")
        with _connect(draft, read_only=False) as db:
            schema.migrate(db, 0)
        try:
            with suppress(FileExistsError):
                os.link(draft, path)
        except OSError:  # a file system without hard links
            if not path.exists():
                draft.rename(path)


def _connect(path: Path, read_only: bool, patient: bool = True) -> DuckDBPyConnection:
    if path.exists():
        with path.open("rb") as file:
            # DuckDB itself would open a CSV or Parquet file as a view in memory.
            if file.read(12)[8:] != b"DUCK":
                raise UserError(f"{path} is not a DuckDB file; name the store with --db")
    deadline = time.monotonic() + (BUSY_WAIT_S if patient else 0)
    while True:
        try:
            db = duckdb.connect(str(path.absolute()), read_only=read_only, config=_SETTINGS)
        except duckdb.IOException as error:
            if "Could not set lock" not in str(error):
                raise
            if time.monotonic() > deadline:
                holder = re.search(r"held in (.+? \(PID \d+\))", str(error))
                raise UnavailableError(
                    f"{path} is busy: {holder[1] if holder else 'another process'} has held it "
                    f"for {BUSY_WAIT_S:.0f} s. Close it there and try again"
                ) from error
            time.sleep(random.uniform(0.02, 0.15))
        else:
            db.execute("SET enable_progress_bar = false")  # it would print into exported data
            return db


def _usable_version(db: DuckDBPyConnection, path: Path) -> int:
    version = schema.stored_version(db)
    if version is None:
        raise UserError(f"{path} is a database, but not kerneltrend's; name the store with --db")
    if version > len(schema.MIGRATIONS):
        raise UserError(
            f"{path} was written by a newer kerneltrend (store version {version}, this one reads "
            f"up to {len(schema.MIGRATIONS)}); upgrade kerneltrend. The file is unchanged"
        )
    return version


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"cannot use {error.filename or path}: {error.strerror}") from error
    except (duckdb.OperationalError, duckdb.FatalException) as error:
        raise UnavailableError(f"cannot use {path}: {str(error).splitlines()[0]}") from error
