"""A file to import, seen as text, JSON or a table, with errors that name the place."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from collector.importers.guidance import Guidance
from collector.importers.table import HEADER_SEARCH_LINES, Header, find_header
from collector.system.text_files import LARGEST_DOCUMENT, decode, read_text
from results_db.model.errors import UserError

HEAD_BYTES = 1 << 20
_MOST_CONTAINERS = 10_000_000  # in JSON; each takes some 100 bytes of memory
# At the start of a line, so that log lines may come first and an inner object is never taken.
_JSON_START = re.compile(
    r'(\A\s*+|^|^[ \t]*window\.BENCHMARK_DATA\s*=\s*)(?=\{\s*"[^"\n]*"\s*:|\[\s*[\[{]\s*["\[])',
    re.MULTILINE,
)
# C++ streams print these, and old Google Benchmark does not escape a Windows path.
_REPAIRABLE = re.compile(r'("executable": "[^"\n]*")|"(?:[^"\\\n]|\\.)*+"?|(-?nan\b|-?inf\b)')
# The group matches half a surrogate pair, which a name cut in the middle of an emoji has.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class Source:
    """`origin` is the file's own place, where related files are; `path` may be an unpacked copy."""

    def __init__(self, path: Path, label: str, origin: Path | None = None) -> None:
        self.path, self.label, self.origin = path, label, origin or path
        self.guidance = Guidance()
        # What reading it finds out, for the report.
        self.notes: list[str] = []
        self.columns: dict[str, str] = {}  # what each column of a wide table was taken for
        self.kernel = ""  # if no column names it
        self.used_unit = False

    @cached_property
    def head(self) -> str:
        """The start of the file, for recognising it."""
        with self.path.open("rb") as file:
            return decode(file.read(HEAD_BYTES), errors="replace")

    @cached_property
    def text(self) -> str:
        if self.path.stat().st_size <= HEAD_BYTES and "\ufffd" not in self.head:
            return self.head
        try:
            return read_text(self.path, LARGEST_DOCUMENT)
        except ValueError as error:
            raise UserError(f"{self.label}: {error}") from None

    @cached_property
    def json(self) -> Any:
        """The JSON document in the file, or None if it holds none."""
        start = _JSON_START.search(self.head) and _JSON_START.search(self.text)
        if not start:
            return None
        if self.text.count("{") + self.text.count("[") > _MOST_CONTAINERS:
            limit = f"{_MOST_CONTAINERS:,} objects and lists in JSON"
            raise UserError(f"{self.label} is over the limit of {limit}")
        try:
            try:
                return self._parse(self.text, start.end())
            except json.JSONDecodeError:
                return self._parse(_REPAIRABLE.sub(_repaired, self.text[start.end() :]), 0)
        except RecursionError:
            raise UserError(f"{self.label} nests its JSON hundreds of levels deep") from None
        except json.JSONDecodeError as error:
            line = error.lineno + self.text.count("\n", 0, start.end())
            rest = error.doc[error.pos :].strip()
            cut_off = "Unterminated" in error.msg or not re.search(r"[\]}]", rest)
            cause = "the JSON is cut off here" if cut_off else f"not valid JSON: {error.msg}"
            raise UserError(f"{self.label}, line {line}, column {error.colno}: {cause}") from None

    def forget(self) -> None:
        """Free the memory that its content takes."""
        for name in ("text", "json"):
            vars(self).pop(name, None)

    def unsearched(self) -> str:
        """What to say of a file in no known format, if results may lie beyond where we look."""
        if self.head.count("\n") <= HEADER_SEARCH_LINES and self.path.stat().st_size <= HEAD_BYTES:
            return ""
        return (
            f". A table's header must be within the limit of {HEADER_SEARCH_LINES:,} lines, "
            f"and JSON must start within {HEAD_BYTES >> 20} MB; cut off a longer log above them"
        )

    def has(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)

    def first_has(self, list_key: str, *keys: str) -> bool:
        """Whether the first entry of a top-level list has these keys."""
        entries = self.json[list_key] if self.has(list_key) else None
        first = entries[0] if isinstance(entries, list) and entries else None
        return isinstance(first, dict) and all(key in first for key in keys)

    def has_header(self, is_header: Callable[[list[str]], bool]) -> bool:
        return self.json is None and find_header(self.head, is_header) is not None

    def header(self, is_header: Callable[[list[str]], bool]) -> Header:
        """Of a file that has one."""
        header = find_header(self.head, is_header)
        assert header is not None
        return header

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Turn an error from data of the wrong shape into one that names the file and place."""
        try:
            yield
        except KeyError as error:
            raise UserError(f"{self.label}, {place}: {error} is missing") from error
        except (ValueError, ArithmeticError) as error:
            raise UserError(f"{self.label}, {place}: {error}") from error
        except (TypeError, AttributeError, IndexError, RecursionError) as error:
            problem = f"not what this format has here ({error})"
            raise UserError(f"{self.label}, {place}: {problem}") from error

    def _parse(self, text: str, start: int) -> Any:
        if "\\ud" in text or "\\uD" in text:
            text = _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
        document, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        if _JSON_START.search(text[end:]):
            line = text.count("\n", 0, end) + 1
            raise UserError(
                f"{self.label}, line {line}: a second JSON document follows; split the file"
            )
        return document


def _repaired(found: re.Match[str]) -> str:
    if found[1]:
        return re.sub(r"\\+", "/", found[1])
    return "NaN" if found[2] else found[0]
