"""The options that commands share, declared once."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, BadParameter, Option

from results_db.errors import UserError

if TYPE_CHECKING:
    from collector.selection import Request

Value = TypeVar("Value")


def _whole(text: str, least: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", str(text)) or int(text) < least:
        raise BadParameter(f"{text!r} is not a whole number from {least} up")
    return int(text)


def index(text: str) -> int:
    return _whole(text, 0)


def count(text: str) -> int:
    return _whole(text, 1)


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise BadParameter(f"{text!r} is not a number of seconds above 0")


Db = Annotated[
    Path | None,
    Option("--db", metavar="FILE", help="The store.  [default: .kerneltrend/results.duckdb]"),
]
Repo = Annotated[Path | None, Option("--repo", metavar="DIR", help="The project.  [default: here]")]
MachineName = Annotated[
    str | None, Option("--machine", metavar="NAME", help="The machine's name in the store.")
]
Suites = Annotated[
    list[str] | None,
    Argument(
        metavar="[SUITE]... [-- SUITE OPTIONS]",
        help="A built-in suite, one named in kerneltrend.toml, or a .py file.  "
        "[default: all in kerneltrend.toml]",
    ),
]
Backend = Annotated[
    list[str] | None,
    Option(
        "--backend",
        metavar="NAME",
        help="cpu or cuda; command suites may also have hip and sycl.  [default: cpu]",
    ),
]
Threads = Annotated[
    list[int] | None,
    Option("--threads", metavar="N", parser=count, help="Size of thread pools.  [default: 1]"),
]
Device = Annotated[
    list[int] | None,
    Option("--device", metavar="I", parser=index, help="The GPU's index.  [default: 0]"),
]
Precision = Annotated[
    list[str] | None,
    Option("--precision", metavar="P,…", help="Any of s, d, c, z, float16 and bfloat16."),
]
Size = Annotated[
    list[str] | None, Option("--size", metavar="NAME,…", help="Sizes that the suite names.")
]
Patterns = Annotated[
    list[str] | None,
    Option(
        "-k", metavar="TEXT", help="Only cases whose name has all these words. Repeat for more."
    ),
]
TodaysSuite = Annotated[
    bool, Option("--todays-suite", help="Measure other commits with today's suite file.")
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", parser=seconds, help="Limit per round.  [default: 300]")
]
ColdCache = Annotated[bool, Option("--cold-cache", help="Flush the cache before every call.")]


def request_from(
    backend: list[str] | None,
    threads: list[int] | None,
    device: list[int] | None,
    precision: list[str] | None,
    size: list[str] | None,
    patterns: list[str] | None,
    cold_cache: bool,
    suite_options: list[str] | None,
) -> "Request":
    from collector.backends import check_backend_name
    from collector.precisions import precision_name
    from collector.selection import Request, parse_options

    if device and not backend:
        raise UserError(f"--device {device[0]} chooses a GPU; add --backend cuda")
    name = _only("--backend", [each.lower() for each in backend or ()]) or "cpu"
    check_backend_name(name)
    return Request(
        backend=name,
        device=_only("--device", device) or 0,
        threads=_only("--threads", threads),
        cold_cache=cold_cache,
        precisions=[precision_name(word) for word in _words(precision)],
        sizes=_words(size),
        patterns=patterns or [],
        options=parse_options(suite_options or []),
        folder=str(Path.cwd()),
    )


def _only(option: str, values: list[Value] | None) -> Value | None:
    """Letting the last one win would silently drop what the user also asked for."""
    if len(set(values or ())) > 1:
        raise UserError(f"{option} is given twice with different values; run once for each")
    return values[0] if values else None


def _words(lists: list[str] | None) -> list[str]:
    return [word.strip() for each in lists or () for word in each.split(",")]
