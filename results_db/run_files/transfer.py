"""Between the store and run files. Each call opens the store only briefly."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from results_db.folders.scratch import scratch_folder
from results_db.run_files.cluster_runs import ClusterRuns
from results_db.run_files.explanations import Explanations
from results_db.run_files.kernel_runs import KernelRuns
from results_db.run_files.kind import RunKind
from results_db.run_files.naming import Progress, RunFile, RunKey, checksum, path_for
from results_db.store.appending import stage
from results_db.store.connection import reading, writing

KINDS: dict[str, RunKind] = {
    kind.name: kind for kind in (KernelRuns(), ClusterRuns(), Explanations())
}
PART_BYTES = 32_000_000  # GitHub warns of files over 50 MiB, and refuses those over 100
_MOST_VALUES, _MOST_UNPACKED = 40_000_000, 500_000_000  # at once; far more than a part has
_HAS_A_REAL_DATE = "coalesce(started BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999', true)"
_NEWER = "a newer kerneltrend wrote it; upgrade this one"


class StoredRun(NamedTuple):
    key: RunKey
    uid: str
    progress: Progress
    size: int  # a rough number of bytes


def stored_runs(store: Path) -> dict[RunKey, StoredRun]:
    if not store.exists():
        return {}
    with reading(store) as db:
        return {run.key: run for kind in KINDS.values() for run in _stored(db, kind)}


def _stored(db: DuckDBPyConnection, kind: RunKind) -> Iterator[StoredRun]:
    for uid, complete, extent, size in db.execute(kind.progress_query).fetchall():
        yield StoredRun(RunKey.of(kind.name, uid), uid, Progress(complete, extent), size)


def write_files(store: Path, keys: Sequence[RunKey]) -> dict[str, bytes]:
    """The files of these runs as they are now, by their paths."""
    files: dict[str, bytes] = {}
    wanted = set(keys)
    with reading(store) as db, scratch_folder() as scratch:
        for kind in (KINDS[name] for name in sorted({key.kind for key in keys})):
            runs = {run.uid: run for run in _stored(db, kind) if run.key in wanted}
            stage(db, "leaving", {"uid": "VARCHAR"}, ([uid] for uid in runs))
            files |= dict(_files_of(db, kind, runs, scratch / "draft.parquet"))
    return files


def _files_of(
    db: DuckDBPyConnection, kind: RunKind, runs: dict[str, StoredRun], draft: Path
) -> Iterator[tuple[str, bytes]]:
    columns = ", ".join(f'"{name}"' for name in kind.columns)
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE outgoing AS
        SELECT *, dense_rank() OVER (PARTITION BY uid ORDER BY share) AS part,
               dense_rank() OVER (ORDER BY uid, share) AS file
        FROM (SELECT {columns}, sum({kind.row_bytes}) OVER (
                         PARTITION BY uid ORDER BY {kind.order}) // {PART_BYTES} AS share
              FROM ({kind.select_outgoing(db)}))
        ORDER BY file""")
    for file, uid, started, part, parts in db.execute("""
        SELECT DISTINCT file, uid, started, part, max(part) OVER (PARTITION BY uid)
        FROM outgoing ORDER BY file""").fetchall():
        db.execute(
            f"""COPY (SELECT {kind.format} AS format, {columns} FROM outgoing WHERE file = {file}
                      ORDER BY {kind.order})
                TO ? (FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2)""",
            [str(draft)],
        )
        content = draft.read_bytes()
        yield path_for(runs[uid].key, runs[uid].progress, part, parts, started, content), content


def read_files(store: Path, files: Sequence[tuple[RunFile, bytes]]) -> dict[RunFile, str]:
    """Store the valid files, given in order of progress. Says why the others are refused."""
    refused: dict[RunFile, str] = {}
    by_kind: dict[str, dict[str, RunFile]] = {}
    with scratch_folder() as scratch:
        for number, (file, content) in enumerate(files):
            if file.key.kind not in KINDS:
                refused[file] = _NEWER
            elif checksum(content) != file.checksum:
                refused[file] = _damaged("its content does not match the checksum in its name")
            else:
                copy = scratch / f"{number}.parquet"
                copy.write_bytes(content)
                by_kind.setdefault(file.key.kind, {})[str(copy)] = file
        for name, copies in by_kind.items():
            refused |= _store_valid(store, KINDS[name], copies)
    return refused


class _Refused(Exception):
    pass


def _damaged(cause: str) -> str:
    return f"it is damaged: {cause}. Delete it, and a store that has the run will send it again"


def _store_valid(store: Path, kind: RunKind, copies: dict[str, RunFile]) -> dict[RunFile, str]:
    """All at once, which is quick; after an error, by halves to find the bad file."""
    try:
        with writing(store) as db:
            _load(db, kind, copies)
        return {}
    except _Refused as refusal:
        if len(copies) == 1:
            return dict.fromkeys(copies.values(), str(refusal))
    entries, middle = list(copies.items()), len(copies) // 2
    first = _store_valid(store, kind, dict(entries[:middle]))
    return first | _store_valid(store, kind, dict(entries[middle:]))


def _load(db: DuckDBPyConnection, kind: RunKind, copies: dict[str, RunFile]) -> None:
    try:
        _stage_arrived(db, kind, list(copies))
        found = db.execute(f"""
            SELECT file, uid, count(*),
                   bool_and(coalesce({kind.is_valid} AND {_HAS_A_REAL_DATE}, false))
            FROM arrived GROUP BY ALL""").fetchall()
        if not all(is_valid for *_, is_valid in found):
            raise ValueError("it holds values that no run has")
        keys = [(file, RunKey.of(kind.name, uid or "")) for file, uid, *_ in found]
        if sorted(keys) != list(enumerate(file.key for file in copies.values())):
            raise ValueError("it does not hold the run that it is named after")
        rows = {file: count for file, _, count, _ in found}
        for number, file in enumerate(copies.values()):
            # Or it would replace a stored run, and be pulled again for ever.
            if file.parts == 1 and file.progress.complete and rows[number] < file.progress.extent:
                raise ValueError("it holds less than its name says")
        kind.store_arrived(db)
    except (
        ValueError,
        duckdb.DataError,
        duckdb.IntegrityError,
        duckdb.InvalidInputException,
    ) as error:
        raise _Refused(_damaged(str(error).splitlines()[0])) from error


def _stage_arrived(db: DuckDBPyConnection, kind: RunKind, paths: list[str]) -> None:
    columns = ", ".join(f'"{name}"::{type_} AS "{name}"' for name, type_ in kind.columns.items())
    try:
        _refuse_too_large(db, paths)
        formats = db.execute("SELECT DISTINCT format FROM read_parquet(?)", [paths]).fetchall()
        if set(formats) - {(kind.format,)}:
            raise _Refused(_NEWER)
        db.execute(
            f"""CREATE TEMP TABLE arrived AS SELECT {columns}, file_index AS file, file_row_number
                FROM read_parquet(?)""",
            [paths],
        )
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        raise ValueError("it is not a Parquet file with a run's columns") from error


def _refuse_too_large(db: DuckDBPyConnection, paths: list[str]) -> None:
    """A few kilobytes of Parquet can unpack to any size. Files that only add up are halved."""
    ((values, size),) = db.execute(
        "SELECT sum(num_values), sum(total_uncompressed_size) FROM parquet_metadata(?)", [paths]
    ).fetchall()
    if (values or 0) > _MOST_VALUES or (size or 0) > _MOST_UNPACKED:
        raise ValueError(
            f"it unpacks to more than {_MOST_VALUES:,} values or {_MOST_UNPACKED:,} bytes"
        )
