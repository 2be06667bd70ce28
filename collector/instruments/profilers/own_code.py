"""Telling the project's code from its libraries', and tidying a profiler's frames."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from collector.instruments.profilers.symbols import plain_name
from results_db.model.profiles import Frame, Function, Stack

Place = Path | str
_INSTALLED = {"site-packages", "dist-packages"}  # an environment may lie inside the checkout
_ADDRESS = re.compile(r"0x[0-9a-f]+")


class OwnCode:
    """Of one checkout. The benchmarks in `foreign` belong to no commit."""

    def __init__(
        self, root: Place, build: Place, installed: Place = "", foreign: Place = ""
    ) -> None:
        self._root, self._build = Path(root).resolve(), Path(build).resolve()
        # An installed package was built from a copy of the sources that lies beside it.
        self._copies = Path(installed).parent if installed else None
        self._foreign = foreign
        self.place = cache(self._place)

    def function(self, name: str, file: str) -> Function:
        """`file` is its source, or else its library. Nameless code takes the file's name."""
        place, is_own = self.place(file)
        is_nameless = _ADDRESS.fullmatch(name)
        return Function(Path(place).name if is_nameless else plain_name(name), place, is_own)

    def _place(self, file: str) -> tuple[str, bool]:
        path = Path(os.path.realpath(self._root / file))
        if self._foreign and path.is_relative_to(self._foreign):
            return path.name, False
        if path.is_relative_to(self._build):
            return self._source_of_copy(path.relative_to(self._build)), True
        if not os.path.isfile(path):  # noqa: PTH113  (may be too long)
            return path.name if file else "", False
        if self._copies and path.is_relative_to(self._copies):
            return self._source_of_copy(path.relative_to(self._copies)), True
        if path.is_relative_to(self._root):
            inside = path.relative_to(self._root)
            if _INSTALLED.isdisjoint(inside.parts):
                return inside.as_posix(), True
        return path.name, False

    def _source_of_copy(self, built: Path) -> str:
        """A build may install Python files under some prefix."""
        for start in range(len(built.parts)):
            for source in (Path(*built.parts[start:]), Path("src", *built.parts[start:])):
                if (self._root / source).is_file():
                    return source.as_posix()
        return built.name


def tidy(frames: Iterable[Frame]) -> Stack:
    """Direct recursion is one frame, and so is a function with the nameless code that it calls."""
    stack: list[Frame] = []
    for frame in frames:
        function = frame.function
        if stack and stack[-1].function == function:
            stack[-1] = frame
        elif not (stack and function.name == function.file == stack[-1].function.file):
            stack.append(frame)
    return tuple(stack)
