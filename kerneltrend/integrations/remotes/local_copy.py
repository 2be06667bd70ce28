"""Where a data branch is fetched to: the user's repository, or a scratch one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from collector.workspace.git import git_bytes

_OF_A_TRANSFER = re.compile(
    r"(credential|http|protocol|remote|ssh|url|user|committer)\..*|core\.(askpass|gitproxy|sshcommand)"
)
_UNNAMED = "kerneltrend-results"


@dataclass(frozen=True)
class LocalCopy:
    folder: Path  # in which git runs, so that relative paths in its settings keep their meaning
    remote: str
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self, arguments: Sequence[str], data_in: bytes = b"", detached: bool = False) -> bytes:
        return git_bytes(self.folder, arguments, data_in, detached, self.variables)

    def text(self, *arguments: str, data_in: str = "") -> str:
        return self.run(arguments, data_in.encode()).decode(errors="replace")

    def in_scratch(self, scratch: Path, object_format: str) -> "LocalCopy":
        """An empty repository that reaches the remote, and signs in, as this one does.

        A shallow or filtered fetch would change the user's own repository for good.
        """
        git_bytes(scratch, ["init", "--quiet", "--bare", f"--object-format={object_format}"])
        # Named outright, since git may be set not to discover bare repositories.
        variables = {"GIT_DIR": str(scratch), "GIT_CONFIG_COUNT": "0"}
        shared = LocalCopy(self.folder, self.remote, variables)._settings()
        own = self._settings()
        # Some settings add up: an Authorization header that is given twice is refused.
        surplus = Counter(shared)
        settings = [each for each in own if not _take(surplus, each)]
        remote = self.remote
        if f"remote.{remote}.url" not in dict(own):  # git filters only what a named remote sends
            settings.append((f"remote.{_UNNAMED}.url", remote))
            remote = _UNNAMED
        variables["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return LocalCopy(self.folder, remote, variables)

    def _settings(self) -> list[tuple[str, str]]:
        listed = self.run(["config", "--list", "-z"]).decode(errors="surrogateescape")
        entries = (entry.partition("\n") for entry in listed.split("\0"))
        return [
            (key, value if has_value else "true")
            for key, has_value, value in entries
            if _OF_A_TRANSFER.fullmatch(key)
        ]


def _take(pool: Counter[tuple[str, str]], setting: tuple[str, str]) -> bool:
    pool[setting] -= 1
    return pool[setting] >= 0
