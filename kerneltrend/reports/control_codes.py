"""Keeping control codes in users' text from acting on the terminal."""

import re
import sys
from typing import Any, TextIO, cast

# Also the marks that reverse a line, and the stand-ins for bytes that are not UTF-8.
_UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shown(text: str) -> str:
    """Spelt as JSON spells them, so that a JSON document keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self.unguarded = stream

    def write(self, text: str) -> int:
        self.unguarded.write(shown(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


def guard_streams() -> None:
    """For the rest of the process."""
    sys.stdout, sys.stderr = (cast(TextIO, x and _Guarded(x)) for x in (sys.stdout, sys.stderr))


def unguarded(stream: TextIO) -> TextIO:
    """For what writes control codes of its own."""
    return getattr(stream, "unguarded", stream)
