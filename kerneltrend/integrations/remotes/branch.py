"""A git branch as the remote. Only objects are written: never the work tree, index or a branch."""

import hashlib
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from collector.workspace.git import GitError, Repository, git, git_bytes
from kerneltrend.integrations.remotes.remote import PushRejected
from results_db.model.errors import UnavailableError
from results_db.model.forge import without_credentials
from results_db.model.units import counted

_QUIET_FETCH = (
    "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
    "--no-auto-maintenance", "--refmap=",
)  # fmt: skip
# Run files are compressed and unlike each other: searching them for deltas is most of a transfer.
_NO_DELTAS = ("-c", "pack.window=0")
_SCRATCH_REF = "refs/kerneltrend/never-written"


class Branch:
    def __init__(self, repository: Repository, remote: str, branch: str) -> None:
        self._root, self._remote, self._ref = repository.root, remote, f"refs/heads/{branch}"
        self.label = f"{branch} on {without_credentials(remote)}"
        self._repository = repository
        self._own_ref = f"refs/kerneltrend/{hashlib.sha256(self.label.encode()).hexdigest()[:16]}"
        self._tip: str | None = None
        self._blobs: dict[str, str] = {}

    def listing(self) -> dict[str, int]:
        try:
            self._tip = self._remote_tip()
            if self._tip is None:
                return {}
            if self._tip not in self._repository.resolve([self._own_ref]).values():
                self._fetch()
                self._keep(self._tip)
            self._blobs = self._parquet_blobs(self._tip)
            return self._sizes()
        except GitError as error:
            raise UnavailableError(f"cannot read {self.label}: {error}") from error

    def read(self, paths: Sequence[str]) -> list[bytes | OSError]:
        wanted = "".join(f"{self._blobs[path]}\n" for path in paths)
        stream, start = git_bytes(self._root, ["cat-file", "--batch"], wanted.encode()), 0
        contents: list[bytes | OSError] = []
        for _ in paths:
            body = stream.index(b"\n", start) + 1
            size = int(stream[start:body].split()[2])
            contents.append(stream[body : body + size])
            start = body + size + 1
        return contents

    def add(self, files: Mapping[str, bytes]) -> None:
        try:
            commit = self._commit(files)
        except GitError as error:
            raise UnavailableError(f"cannot write to the repository: {error}") from error
        try:
            self._git_with_remote(
                *_NO_DELTAS, "push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags",
                "--recurse-submodules=no", "--", self._remote, f"{commit}:{self._ref}",
            )  # fmt: skip
        except GitError as error:
            moved = False
            with suppress(GitError):
                moved = self._remote_tip() != self._tip
            raise PushRejected(str(error), remote_moved=moved) from error
        self._tip = commit
        self._keep(commit)

    def _git_with_remote(self, *arguments: str) -> str:
        # At a terminal ssh may have to ask for a passphrase, which a detached git cannot.
        return git_bytes(self._root, arguments, detached=not sys.stderr.isatty()).decode()

    def _fetch(self) -> None:
        url = git(self._root, "ls-remote", "--get-url", "--", self._remote).strip()
        is_local = is_repository(self._root / url.removeprefix("file://"))
        sender = [f"--upload-pack=git {' '.join(_NO_DELTAS)} upload-pack"] if is_local else []
        self._git_with_remote(*_QUIET_FETCH, *sender, "--", self._remote, self._ref)

    def _remote_tip(self) -> str | None:
        lines = self._git_with_remote("ls-remote", "--", self._remote, self._ref).splitlines()
        return next((commit for commit, name in map(str.split, lines) if name == self._ref), None)

    def _keep(self, commit: str) -> None:
        """A ref of our own lets the next fetch bring only what is new. Sync works without it."""
        with suppress(GitError):
            git_bytes(self._root, ["update-ref", self._own_ref, commit], detached=True)

    def _parquet_blobs(self, commit: str) -> dict[str, str]:
        entries = git(self._root, "ls-tree", "-r", "-z", "--full-tree", commit).split("\0")
        return {
            path: facts.split()[2]
            for facts, _, path in (entry.partition("\t") for entry in entries)
            if path.endswith(".parquet") and facts.startswith("100")
        }

    def _sizes(self) -> dict[str, int]:
        # A partial clone would otherwise fetch the files one at a time.
        walk = git(self._root, "rev-list", "--objects", "--missing=print", f"{self._tip}^{{tree}}")
        absent = {line[1:] for line in walk.splitlines() if line.startswith("?")}
        if wanted := "".join(f"{blob}\n" for blob in absent.intersection(self._blobs.values())):
            git_bytes(self._root, [*_QUIET_FETCH, "--stdin", "--", self._remote], wanted.encode())
        layout = "--batch-check=%(objectsize)"
        sizes = git(self._root, "cat-file", layout, lines_in=self._blobs.values()).splitlines()
        return dict(zip(self._blobs, map(int, sizes), strict=True))

    def _commit(self, files: Mapping[str, bytes]) -> str:
        """The files on top of the listed tip. The closing reset keeps git from writing a ref."""
        try:
            committer = git(self._root, "var", "GIT_COMMITTER_IDENT").strip()
        except GitError:
            committer = f"kerneltrend <kerneltrend@users.invalid> {time.time():.0f} +0000"
        message = f"Add {counted(len(files), 'run file')} [skip ci]\n"
        head = f"commit {_SCRATCH_REF}\nmark :1\ncommitter {committer}\n"
        head += f"data {len(message)}\n{message}" + (f"from {self._tip}\n" if self._tip else "")
        stream = [head.encode()]
        for path, content in files.items():
            stream += [f"M 100644 inline {path}\ndata {len(content)}\n".encode(), content, b"\n"]
        stream.append(f"\nget-mark :1\nreset {_SCRATCH_REF}\n\ndone\n".encode())
        arguments = ["fast-import", "--quiet", "--done", "--depth=0"]
        return git_bytes(self._root, arguments, b"".join(stream), detached=True).decode().strip()


def is_repository(folder: Path) -> bool:
    """A bare repository, or the top of a work tree."""
    return (folder / ".git").exists() or all((folder / n).exists() for n in ("HEAD", "objects"))
