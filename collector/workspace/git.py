"""Everything that we ask of git about the user's repository."""

import os
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from results_db.model.errors import UnavailableError, UserError
from results_db.model.forge import without_credentials
from results_db.model.records import Commit, Ref, RefKind

# Inside a git hook these would point every call at the hook's own repository and index.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")
_OPTIONS = ("-c", "core.hooksPath=/dev/null", "-c", "log.showSignature=false")
_MAY_RUN_HOOKS = frozenset(
    ["checkout", "clone", "fast-import", "fetch", "init", "push", "reset", "submodule",
     "update-ref", "worktree"]
)  # fmt: skip


class GitError(UserError):
    pass


def git(folder: Path, *arguments: str, lines_in: Iterable[str] | None = None) -> str:
    text_in = "".join(f"{line}\n" for line in lines_in or ())
    return git_bytes(folder, arguments, text_in.encode()).decode(errors="replace")


def git_paths(folder: Path, *arguments: str) -> list[str]:
    """The entries of a listing made with -z. A file's name need not be UTF-8."""
    return [os.fsdecode(entry) for entry in git_bytes(folder, arguments).split(b"\0") if entry]


def git_bytes(
    folder: Path,
    arguments: Sequence[str],
    data_in: bytes = b"",
    detached: bool = False,
    own_variables: Mapping[str, str] | None = None,
) -> bytes:
    """A detached git survives a kill of our process group, so it never leaves a lock behind."""
    variables = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(own_variables or {})}
    options = [*_OPTIONS]
    if _verb(arguments) in _MAY_RUN_HOOKS:
        variables["KERNELTREND_HOOKS"] = "false"
        options += (f"--config-env={x}.enabled=KERNELTREND_HOOKS" for x in _named_hooks(folder))
    with ExitStack() as stack:
        streams: dict[str, Any] = {"input": data_in, "stdout": subprocess.PIPE}
        if detached:  # files, since pipes would break if we were killed
            streams = {name: stack.enter_context(TemporaryFile()) for name in ("stdin", "stdout")}
            streams["stdin"].write(data_in)
            streams["stdin"].seek(0)
        try:
            done = subprocess.run(
                ["git", "-C", str(folder), "--no-optional-locks", *options, *arguments],
                stderr=subprocess.PIPE,
                env=variables,
                start_new_session=detached,
                **streams,
            )
        except FileNotFoundError:
            raise UnavailableError("git is not installed") from None
        if done.returncode:
            raise _failure(arguments, done.stderr)
        if detached:
            streams["stdout"].seek(0)
        return bytes(streams["stdout"].read() if detached else done.stdout)


def _failure(arguments: Sequence[str], printed: bytes) -> GitError:
    lines = printed.decode(errors="replace").splitlines()
    message = " ".join(" ".join(x for x in lines if not x.startswith("hint:")).split())
    cause = without_credentials(message.removeprefix("fatal: "))
    return GitError(f"git {_verb(arguments)}: {cause}")


def _verb(arguments: Sequence[str]) -> str:
    return next(word for word in arguments if word[0] != "-" and "=" not in word)


def _named_hooks(folder: Path) -> set[str]:
    """From git 2.54 on, hooks can be settings, and those run despite core.hooksPath."""
    keys = git_paths(folder, "config", "--list", "--name-only", "-z")
    return {
        x.removesuffix(".event") for x in keys if x.startswith("hook.") and x.endswith(".event")
    }


def _date(seconds: str) -> datetime | None:
    """git accepts any number, such as milliseconds that were taken for seconds."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(int(seconds or 0), UTC).replace(tzinfo=None)
    return None


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def containing(cls, folder: Path) -> "Repository | None":
        try:
            (top,) = git_paths(folder, "rev-parse", "--show-toplevel") or [""]
            return cls(Path(top.removesuffix("\n")).resolve())
        except GitError as error:
            if "dubious ownership" in str(error):  # it is a repository, so this must not pass
                raise
            return None
        except UnavailableError:
            return None

    def resolve(self, names: Iterable[str]) -> dict[str, str]:
        """The full hash of each name that means a commit: hashes, branches and tags."""
        asked = [name for name in names if name and name.isprintable()]
        questions = (f"{name}^{{commit}}" for name in asked)
        answers = git(self.root, "cat-file", "--batch-check", lines_in=questions).splitlines()
        return {
            name: fields[0]
            for name, fields in zip(asked, map(str.split, answers), strict=True)
            if len(fields) == 3 and fields[1] == "commit" and fields[2].isdigit()
        }

    def head(self) -> str | None:
        return self.resolve(["HEAD"]).get("HEAD")

    def branch(self) -> str:
        """Empty on a detached head."""
        return git(self.root, "branch", "--show-current").strip()

    def origin(self) -> str:
        return git(self.root, "config", "--default", "", "--get", "remote.origin.url").strip()

    def is_shallow(self) -> bool:
        return git(self.root, "rev-parse", "--is-shallow-repository").strip() == "true"

    def edited_files(self) -> list[Path]:
        """The tracked files that differ from HEAD."""
        status = git_paths(self.root, "status", "--porcelain", "-z", "-uno", "--no-renames")
        return [self.root / entry[3:] for entry in status]

    def untracked(self) -> list[Path]:
        """Those that git does not ignore either."""
        others = ("--others", "--exclude-standard", "--directory")
        return [self.root / name for name in git_paths(self.root, "ls-files", "-z", *others)]

    def tree(self, commit: str) -> str:
        return git(self.root, "rev-parse", f"{commit}^{{tree}}").strip()

    def has(self, commit: str, path: str) -> bool:
        return bool(git(self.root, "--literal-pathspecs", "ls-tree", commit, "--", path))

    def first_parents(self, revisions: str) -> list[str]:
        """The commits of a range such as `v1.0..main`, newest first."""
        arguments = ("rev-list", "--first-parent", "--end-of-options", revisions, "--")
        try:
            return git(self.root, *arguments).split()
        except GitError:
            raise UserError(
                f"git does not know the range {revisions!r}; write it like v1.0..main or "
                f"HEAD~20..HEAD{self._shallow_hint()}"
            ) from None

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return git(self.root, "merge-base", one, other).strip()
        except GitError:
            return None

    def commit(self, revision: str) -> str:
        if found := self.resolve([revision]).get(revision):
            return found
        raise UserError(f"git knows no commit {revision!r} here{self._shallow_hint()}")

    def refs(self, trunk: str | None) -> list[Ref]:
        """Branches and tags. The trunk is the named branch, or else the repository's default."""
        listed = git(self.root, "for-each-ref", "--format=%(refname) %(symref)").splitlines()
        targets = {name: target for name, _, target in (line.partition(" ") for line in listed)}
        hashes = self.resolve(name for name, target in targets.items() if not target)
        refs = []
        branches: dict[str, str] = {}
        for full_name, commit in sorted(hashes.items()):  # local branches sort first
            if (name := full_name.removeprefix("refs/tags/")) != full_name:
                refs.append(Ref(name, RefKind.TAG, commit))
            elif (name := full_name.removeprefix("refs/heads/")) != full_name:
                branches[name] = commit
            elif (name := full_name.removeprefix("refs/remotes/origin/")) != full_name:
                local = branches.get(name, commit)
                branches[name] = commit if self._is_behind(local, commit) else local
        current = self.branch()
        # CI often fetches one commit and no branch, and measuring it needs none.
        if trunk is not None and trunk not in branches and current and not self.is_shallow():
            raise UserError(f"kerneltrend.toml names the branch {trunk!r}, which git does not have")
        default = targets.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
        guesses = (trunk,) if trunk else (default, "main", "master", current)
        trunk = next((name for name in guesses if name in branches), None)
        return refs + [
            Ref(name, RefKind.TRUNK if name == trunk else RefKind.BRANCH, commit)
            for name, commit in branches.items()
        ]

    def commits_behind(self, tips: Collection[str], known: Collection[str]) -> list[Commit]:
        """The tips and their first-parent ancestors, except those already known."""
        everything = git(self.root, "rev-list", "--first-parent", "--stdin", lines_in=tips).split()
        return self.describe([name for name in everything if name not in known])

    def describe(self, hashes: Sequence[str]) -> list[Commit]:
        if not hashes:
            return []
        layout = "--format=%H%x00%P%x00%ct%x00%aN%x00%s"
        log = git(
            self.root, "log", "--no-walk=unsorted", "--encoding=UTF-8", "-z", layout, "--stdin",
            lines_in=hashes,
        )  # fmt: skip
        fields = log.split("\0")
        commits = []
        for start in range(0, len(fields) - 4, 5):
            name, parents, seconds, author, subject = fields[start : start + 5]
            own_parents = tuple(parents.split()) or self._parents_in_object(name)
            commits.append(Commit(name, own_parents, subject, author, _date(seconds)))
        return commits

    def _parents_in_object(self, commit: str) -> tuple[str, ...]:
        """At the edge of a shallow clone the log shows no parents, but the object names them."""
        header = git(self.root, "cat-file", "commit", commit).partition("\n\n")[0]
        return tuple(line[7:] for line in header.splitlines() if line.startswith("parent "))

    def _shallow_hint(self) -> str:
        return "; this clone is shallow, so try `git fetch --unshallow`" * self.is_shallow()

    def _is_behind(self, commit: str, other: str) -> bool:
        return commit == other or not git(self.root, "rev-list", "-1", f"{other}..{commit}")
