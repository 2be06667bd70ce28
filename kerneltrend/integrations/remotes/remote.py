"""What `sync` needs of the place where run files meet."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Remote(Protocol):
    label: str

    def look(self) -> dict[str, int]:
        """The Parquet files that are there now, with their sizes."""

    def read(self, paths: Sequence[str]) -> list[bytes | OSError]:
        """Files of the last look."""

    def add(self, files: Mapping[str, bytes]) -> None:
        """Add files to those of the last look. Each arrives whole, or not at all."""


class LostRace(Exception):
    """Somebody else has written since the last look, or may have."""

    def __init__(self, cause: str, certain: bool) -> None:
        super().__init__(cause)
        self.certain = certain
