"""A plain folder as the remote: a shared file system, or downloaded CI artifacts."""

import os
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_DRAFT = ".kerneltrend-draft-"
_ABANDONED_S = 3600  # locks do not reach across every shared file system, so drafts go by age


class Folder:
    def __init__(self, root: Path) -> None:
        self._root, self.label = root, str(root)
        self._sizes: dict[str, int] = {}

    def listing(self) -> list[str]:
        found = self._sizes = {}
        for folder, _, names in os.walk(self._root, onerror=_raise_unless_gone):
            for path in (Path(folder, name) for name in names):
                with suppress(OSError):  # another process may have just moved it
                    if path.name.startswith(_DRAFT):
                        if time.time() - path.stat().st_mtime > _ABANDONED_S:
                            path.unlink()
                    elif path.suffix == ".parquet" and not path.name.startswith("."):
                        found[path.relative_to(self._root).as_posix()] = path.stat().st_size
        return list(found)

    def sizes(self, paths: Sequence[str]) -> list[int]:
        return [self._sizes[path] for path in paths]

    def read(self, paths: Sequence[str]) -> list[bytes | OSError]:
        contents: list[bytes | OSError] = []
        for path in paths:
            try:
                contents.append((self._root / path).read_bytes())
            except OSError as error:
                contents.append(error)
        return contents

    def add(self, files: Mapping[str, bytes]) -> None:
        for path, content in files.items():
            target = self._root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(_DRAFT + uuid.uuid4().hex)
            try:
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from error
            finally:
                draft.unlink(missing_ok=True)


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
