"""A run file's name. It holds the run's key and progress, so a listing shows what a side lacks."""

import hashlib
import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

_NAME = re.compile(
    r"(?P<kind>[a-z]+)-(?P<key>[0-9a-f]{24})-(?P<state>[cu])(?P<extent>[0-9]{1,12})-"
    r"(?P<part>[0-9]{1,6})of(?P<parts>[0-9]{1,6})-(?P<checksum>[0-9a-f]{16})\.parquet"
)


class RunKey(NamedTuple):
    kind: str
    digest: str  # of the run's id, which an imported file may have spelt in any way

    @classmethod
    def of(cls, kind: str, uid: str) -> "RunKey":
        return cls(kind, hashlib.sha256(uid.encode()).hexdigest()[:24])


class Progress(NamedTuple):
    """How far a run had got. One that is shared while it measures is sent again later."""

    complete: bool
    extent: int


class RunFile(NamedTuple):
    key: RunKey
    progress: Progress
    part: int
    parts: int
    checksum: str
    path: str  # within the remote

    @classmethod
    def at(cls, path: str) -> "RunFile | None":
        found = _NAME.fullmatch(PurePosixPath(path).name)
        if not found:
            return None
        key = RunKey(found["kind"], found["key"])
        progress = Progress(found["state"] == "c", int(found["extent"]))
        return cls(key, progress, int(found["part"]), int(found["parts"]), found["checksum"], path)


def checksum(content: bytes) -> str:
    """Parquet has none of its own, and a flipped bit would be read as another number."""
    return hashlib.sha256(content).hexdigest()[:16]


def path_for(
    key: RunKey, progress: Progress, part: int, parts: int, started: datetime | None, content: bytes
) -> str:
    state = f"{'c' if progress.complete else 'u'}{progress.extent}"
    name = f"{key.kind}-{key.digest}-{state}-{part}of{parts}-{checksum(content)}.parquet"
    return f"runs/{f'{started:%Y-%m}' if started else 'undated'}/{name}"
