"""A git branch as the remote. Only objects are written: never the work tree, index or a branch."""

import hashlib
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from collector.workspace.git import GitError, Repository
from kerneltrend.integrations.remotes.local_copy import LocalCopy
from kerneltrend.integrations.remotes.remote import PushRejected
from results_db.folders.scratch import scratch_folder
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
_SHA256_DIGITS = 64


class Branch:
    def __init__(self, copy: LocalCopy, branch: str) -> None:
        self._copy, self._ref = copy, f"refs/heads/{branch}"
        self.label = f"{branch} on {without_credentials(copy.remote)}"
        self._own_ref = f"refs/kerneltrend/{hashlib.sha256(self.label.encode()).hexdigest()[:16]}"
        self._tracking_ref = f"refs/remotes/{copy.remote}/{branch}"
        self._only_names = False
        self._tip: str | None = None
        self._blobs: dict[str, str] = {}

    @classmethod
    @contextmanager
    def opened(
        cls, folder: Path, repository: Repository | None, remote: str, branch: str, only_push: bool
    ) -> Iterator["Branch"]:
        """A push needs only the files' names, so a clone that lacks the branch fetches no more."""
        own = cls(LocalCopy(folder, remote), branch)
        with scratch_folder() as scratch:
            with own._reading():
                ours = repository and own._copy.text("rev-parse", "--show-object-format").strip()
                is_named = repository and remote in own._copy.text("remote").splitlines()
                theirs = (not is_named and own._remote_format(scratch)) or ours or "sha1"
                held = repository and repository.resolve([own._own_ref, own._tracking_ref])
                own._only_names = only_push and not held
                if own._only_names or theirs != ours:
                    own._copy = own._copy.in_scratch(scratch, theirs)
            yield own

    def listing(self) -> list[str]:
        with self._reading():
            self._tip = self._remote_tip()
            if self._tip is None:
                return []
            if self._tip != self._kept():
                self._tip = self._fetch(self._tip)
            self._blobs = self._parquet_blobs(self._tip)
            return list(self._blobs)

    def sizes(self, paths: Sequence[str]) -> list[int]:
        blobs = [self._blobs[path] for path in paths]
        with self._reading():
            # A partial clone would otherwise fetch the files one at a time.
            walk = self._copy.text(
                "rev-list", "--objects", "--missing=print", f"{self._tip}^{{tree}}"
            )
            absent = {line[1:] for line in walk.splitlines() if line.startswith("?")}
            if wanted := "".join(f"{blob}\n" for blob in absent.intersection(blobs)):
                self._copy.text(*_QUIET_FETCH, "--stdin", "--", self._copy.remote, data_in=wanted)
            asked = "".join(f"{blob}\n" for blob in blobs)
            sizes = self._copy.text("cat-file", "--batch-check=%(objectsize)", data_in=asked)
        return list(map(int, sizes.splitlines()))

    def read(self, paths: Sequence[str]) -> list[bytes | OSError]:
        wanted = "".join(f"{self._blobs[path]}\n" for path in paths)
        stream, start = self._copy.run(["cat-file", "--batch"], wanted.encode()), 0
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
                "--recurse-submodules=no", "--", self._copy.remote, f"{commit}:{self._ref}",
            )  # fmt: skip
        except GitError as error:
            moved = False
            with suppress(GitError):
                moved = self._remote_tip() != self._tip
            raise PushRejected(str(error), remote_moved=moved) from error
        self._tip = commit
        self._keep(commit)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except GitError as error:
            raise UnavailableError(f"cannot read {self.label}: {error}") from error

    def _git_with_remote(self, *arguments: str) -> str:
        # At a terminal ssh may have to ask for a passphrase, which a detached git cannot.
        return self._copy.run(arguments, detached=not sys.stderr.isatty()).decode(errors="replace")

    def _fetch(self, tip: str) -> str:
        """Returns the commit to build on, which may be newer than `tip`."""
        sender = " ".join([*_NO_DELTAS, "-c", "uploadpack.allowFilter=true"])
        options = [f"--upload-pack=git {sender} upload-pack"] if self._local_folder() else []
        if self._only_names:
            options += ["--depth=1", "--filter=blob:none"]
        wanted = f"+{self._ref}:{self._own_ref}" if self._only_names else self._ref
        self._git_with_remote(*_QUIET_FETCH, *options, "--", self._copy.remote, wanted)
        if self._only_names:
            return self._kept()
        self._keep(tip)
        return tip

    def _local_folder(self) -> Path | None:
        url = self._copy.text("ls-remote", "--get-url", "--", self._copy.remote).strip()
        folder = self._copy.folder / url.removeprefix("file://")
        return folder if is_repository(folder) else None

    def _remote_format(self, scratch: Path) -> str | None:
        """Its kind of hashes, which its branches show. Of an empty one, only a clone can tell."""
        if heads := self._git_with_remote("ls-remote", "--heads", "--", self._copy.remote).split():
            return "sha256" if len(heads[0]) == _SHA256_DIGITS else "sha1"
        folder = self._local_folder()
        if folder is None:
            folder = scratch / "empty"
            with suppress(GitError):  # it may need a sign-in that only the user's repository has
                self._git_with_remote(
                    "clone", "--quiet", "--bare", "--", self._copy.remote, str(folder)
                )
        if not folder.exists():
            return None
        inside = folder / ".git" if (folder / ".git").exists() else folder
        return self._copy.text(f"--git-dir={inside}", "rev-parse", "--show-object-format").strip()

    def _remote_tip(self) -> str | None:
        lines = self._git_with_remote("ls-remote", "--", self._copy.remote, self._ref).splitlines()
        return next((commit for commit, name in map(str.split, lines) if name == self._ref), None)

    def _kept(self) -> str:
        return self._copy.text("for-each-ref", "--format=%(objectname)", self._own_ref).strip()

    def _keep(self, commit: str) -> None:
        """A ref of our own lets the next fetch bring only what is new. Sync works without it."""
        with suppress(GitError):
            self._copy.run(["update-ref", self._own_ref, commit], detached=True)

    def _parquet_blobs(self, commit: str) -> dict[str, str]:
        entries = self._copy.text("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")
        return {
            path: facts.split()[2]
            for facts, _, path in (entry.partition("\t") for entry in entries)
            if path.endswith(".parquet") and facts.startswith("100")
        }

    def _commit(self, files: Mapping[str, bytes]) -> str:
        """The files on top of the listed tip. The closing reset keeps git from writing a ref."""
        try:
            committer = self._copy.text("var", "GIT_COMMITTER_IDENT").strip()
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
        return self._copy.run(arguments, b"".join(stream), detached=True).decode().strip()


def is_repository(folder: Path) -> bool:
    """A bare repository, or the top of a work tree."""
    return (folder / ".git").exists() or all((folder / n).exists() for n in ("HEAD", "objects"))
