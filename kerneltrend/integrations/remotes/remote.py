"""What `sync` needs of the place where run files are shared."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Remote(Protocol):
    label: str

    def listing(self) -> list[str]:
        """The paths of the Parquet files that are there now."""

    def sizes(self, paths: Sequence[str]) -> list[int]:
        """Of files of the last listing. This may have to fetch them."""

    def read(self, paths: Sequence[str]) -> list[bytes | OSError]:
        """Files of the last listing."""

    def add(self, files: Mapping[str, bytes]) -> None:
        """Add files to those of the last listing. Each arrives whole, or not at all."""


class PushRejected(Exception):
    """`remote_moved` says that somebody else is known to have pushed since the last listing."""

    def __init__(self, cause: str, remote_moved: bool) -> None:
        super().__init__(cause)
        self.remote_moved = remote_moved
