"""Working out what each side lacks, and sending it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TypeVar

import tenacity

from collector.observer import Observer
from kerneltrend.integrations.remotes.remote import PushRejected, Remote
from results_db.model.errors import UnavailableError
from results_db.run_files.naming import Progress, RunFile, RunKey
from results_db.run_files.transfer import StoredRun, read_files, stored_runs, write_files

_PULL_BYTES, _PUSH_BYTES = 48_000_000, 100_000_000  # at a time, which bounds memory and locks
_LARGEST_FILE = 500_000_000  # bytes; runs are split far below it
_MOST_AT_A_TIME = 500
_MOST_TRIES, _MOST_REFUSALS = 100, 4
Item = TypeVar("Item")
RunCopy = TypeVar("RunCopy", StoredRun, RunFile)


@dataclass
class Exchange:
    store: Path
    remote: Remote
    observer: Observer
    pulled: set[RunKey] = field(default_factory=set)
    pushed: set[RunKey] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    files: set[RunFile] = field(default_factory=set)  # of the remote

    def list_remote(self) -> None:
        self.observer.doing(f"looking at {self.remote.label}")
        self.files = set()
        for path in self.remote.listing():
            if file := RunFile.at(path):
                self.files.add(file)
            elif "runs" in PurePosixPath(path).parts:
                self._skip(path, "it is not named as run files are")

    def pull(self) -> None:
        if not self.files:
            return
        here = stored_runs(self.store)
        wanted = [
            file
            for file in sorted(self.files, key=lambda file: (file.progress.complete, file))
            if (file.key not in here or here[file.key].progress < file.progress)
            and file.path not in self.skipped
        ]
        if not wanted:
            return
        sizes = dict(zip(wanted, self.remote.sizes([file.path for file in wanted]), strict=True))
        for file in [file for file in wanted if sizes[file] > _LARGEST_FILE]:
            self._skip(file.path, f"it is over the limit of {_LARGEST_FILE:,} bytes")
            del sizes[file]
        for done, chunk in _chunks(sizes, _PULL_BYTES):
            self.observer.progress(done)
            self.observer.doing("pulling")
            contents = dict(zip(chunk, self.remote.read([f.path for f in chunk]), strict=True))
            refused = {f: str(c.strerror) for f, c in contents.items() if isinstance(c, OSError)}
            refused |= read_files(
                self.store, [(f, c) for f, c in contents.items() if isinstance(c, bytes)]
            )
            for file, cause in refused.items():
                self._skip(file.path, cause)
            self.pulled.update(file.key for file in chunk if file not in refused)

    def push(self) -> None:
        sizes = {run.key: run.size for run in self._lacking(stored_runs(self.store).values())}
        for done, chunk in _chunks(sizes, _PUSH_BYTES):
            self.observer.progress(done)
            self.observer.doing("pushing")
            self._send(write_files(self.store, chunk))

    def _send(self, contents: Mapping[str, bytes]) -> None:
        files = [file for path in contents if (file := RunFile.at(path))]
        failures: list[PushRejected] = []

        @tenacity.retry(
            retry=tenacity.retry_if_exception_type(PushRejected),
            wait=tenacity.wait_random_exponential(multiplier=0.4, max=5),
        )
        def send() -> None:
            if failures:
                self.list_remote()
            try:
                if due := self._lacking(files):
                    self.remote.add({file.path: contents[file.path] for file in due})
                    self.pushed.update(file.key for file in due)
            except PushRejected as error:
                failures.append(error)
                # Failures that no other writer's push explains are probably refusals.
                refusals = sum(not each.remote_moved for each in failures[-_MOST_REFUSALS:])
                if len(failures) < _MOST_TRIES and refusals < _MOST_REFUSALS:
                    raise
                raise UnavailableError(
                    f"cannot push to {self.remote.label}, after {len(failures)} tries: {error}. "
                    f"The results are still in {self.store}"
                ) from error

        send()

    def _lacking(self, copies: Iterable[RunCopy]) -> list[RunCopy]:
        """The runs that the remote, when last listed, lacked or held in an earlier state."""
        there = _furthest_whole(self.files)
        return [each for each in copies if each.key not in there or there[each.key] < each.progress]

    def _skip(self, path: str, cause: str) -> None:
        if path not in self.skipped:
            self.skipped.add(path)
            self.observer.warn(f"skipped {path} of {self.remote.label}: {cause}")


def _furthest_whole(files: Iterable[RunFile]) -> dict[RunKey, Progress]:
    """For each run, the progress of its most advanced copy that has all its parts."""
    parts: dict[tuple[RunKey, Progress, int], set[int]] = defaultdict(set)
    for file in files:
        parts[file.key, file.progress, file.parts].add(file.part)
    return {
        key: progress for key, progress, n in sorted(parts) if len(parts[key, progress, n]) == n
    }


def _chunks(sizes: Mapping[Item, int], most_bytes: int) -> Iterator[tuple[float, list[Item]]]:
    """Each with the fraction of the items that came before it."""
    chunk: list[Item] = []
    before = total = 0
    for item, size in sizes.items():
        if chunk and (total + size > most_bytes or len(chunk) == _MOST_AT_A_TIME):
            yield before / len(sizes), chunk
            before, chunk, total = before + len(chunk), [], 0
        chunk.append(item)
        total += size
    if chunk:
        yield before / len(sizes), chunk
