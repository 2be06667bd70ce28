"""The project's functions as text: whether one was edited, and which was only renamed or moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from results_db.model.profiles import Frame, Function

_ALIKE = 0.8  # of their words, for two functions to be the same one
_MOST_PAIRS = 400


class Body(NamedTuple):
    line: int  # of its definition
    text: str  # without its name, blank lines and comment lines


class Source:
    """Of one side. `read` gives a file's text, or nothing."""

    def __init__(self, read: Callable[[str], str], frames: Iterable[Frame]) -> None:
        self.lines = cache(lambda file: read(file).split("\n"))
        self._seen: dict[Function, set[int]] = defaultdict(set)
        for function, line in frames:
            if function.is_own and line:
                self._seen[function].add(line)
        self.body = cache(self._body)

    def text_at(self, frame: Frame) -> str:
        """What identifies a line wherever it has moved to."""
        lines = self.lines(frame.function.file) if frame.function.is_own else []
        return lines[frame.line - 1].strip() if 0 < frame.line <= len(lines) else ""

    def _body(self, function: Function) -> Body | None:
        """By indentation, which serves Python, Cython, C and their like."""
        lines, seen = self.lines(function.file), self._seen.get(function, set())
        start = _definition(lines, function, min(seen, default=0))
        if start is None:
            return None
        end, indent = start + 1, _indent(lines[start])
        while end < len(lines) and (
            end < max(seen, default=0)
            or not _is_code(lines[end])
            or _indent(lines[end]) > indent
            or lines[end].lstrip().startswith(("{", ")", "#"))
        ):
            end += 1
        code = "\n".join(x[indent:].rstrip() for x in lines[start:end] if _is_code(x))
        return Body(start + 1, re.sub(rf"\b{re.escape(_last_word(function))}\b", "", code))


def _definition(lines: list[str], function: Function, first_seen: int) -> int | None:
    """The nearest at or above the first line that was seen to run, or else the first of all."""
    word, places = re.escape(_last_word(function)), range(len(lines))
    if function.name.endswith("<lambda>") and function.file.endswith(".py"):
        return first_seen - 1 if 0 < first_seen <= len(lines) else None
    pattern = rf"\bdef {word}\b" if function.file.endswith(".py") else rf"\b{word}\s*[(<]"
    found = [
        at
        for at in places
        if re.search(pattern, lines[at])
        and (at + 1 == first_seen or not lines[at].rstrip().endswith(";"))
    ]
    if not first_seen:  # a method comes after its class
        outer = re.escape(function.name.rpartition(".")[0].rpartition(".")[2])
        after = next((at for at in places if re.search(rf"\b(class|def) {outer}\b", lines[at])), 0)
        return next((at for at in found if not outer or at > after), None)
    return max((at for at in found if at < first_seen + 1), default=None)


def _last_word(function: Function) -> str:
    name = function.name
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return re.split(r"\.|::", name)[-1] or "lambda"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("# ", "//"))


def same_functions(
    gone: Set[Function], new: Set[Function], sources: tuple[Source, Source]
) -> dict[Function, Function]:
    """What each function that only the base has is called at the head, if it is still there."""
    scored = [(2.0, old, now) for old in gone for now in new if old.name == now.name]
    if len(gone) * len(new) <= _MOST_PAIRS:
        for old, now in ((old, now) for old in gone for now in new):
            before, after = sources[0].body(old), sources[1].body(now)
            # One that is still defined has been passed over, and not renamed.
            if before and after and not sources[1].body(old):
                one, other = (re.findall(r"\w+|\S", each.text)[:2000] for each in (before, after))
                scored.append((SequenceMatcher(None, one, other, autojunk=False).ratio(), old, now))
    pairs: dict[Function, Function] = {}
    for likeness, old, now in sorted(scored, reverse=True):
        if likeness >= _ALIKE and old not in pairs and now not in pairs.values():
            pairs[old] = now
    return pairs


def is_edited(
    at_base: Function,
    at_head: Function,
    sources: tuple[Source, Source],
    renamed: Iterable[tuple[Function, Function]],
) -> bool:
    """Calling a function by its new name is no edit."""
    before, after = sources[0].body(at_base), sources[1].body(at_head)
    if not (before and after):
        return before is not after
    text = before.text
    for old, now in renamed:
        text = re.sub(rf"\b{re.escape(_last_word(old))}\b", _last_word(now).replace("\\", ""), text)
    return text != after.text
