"""The options that commands share, declared once."""

import math
import re
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, BadParameter, Option

from results_db.model.errors import UserError

if TYPE_CHECKING:
    from collector.engine.selection import Request

Value = TypeVar("Value")


class Plain(StrEnum):
    TABLE = "table"
    JSON = "json"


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


def percent(text: str) -> float:
    try:
        if 0 <= (number := float(str(text).strip().removesuffix("%"))) < 1e6:
            return number
    except ValueError:
        pass
    raise BadParameter(f"{text!r} is not a percentage, such as 5")


Db = Annotated[
    Path | None,
    Option("--db", metavar="FILE", help="The store.  [default: .kerneltrend/results.duckdb]"),
]
Repo = Annotated[Path | None, Option("--repo", metavar="DIR", help="The project.  [default: here]")]
MachineName = Annotated[
    str | None, Option("--machine", metavar="NAME", help="The machine's name in the store.")
]
OnlyMachine = Annotated[
    str | None, Option("--machine", metavar="NAME", help="Only this machine's results.")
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
Shard = Annotated[
    str | None,
    Option(metavar="I/N", help="Only the Ith of N shares of the cases; auto goes by the MPI rank."),
]
TableOrJson = Annotated[Plain, Option("--format", case_sensitive=False)]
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
    from collector.backends import DEFAULT_BACKEND, backend_class
    from collector.engine.precisions import precision_name
    from collector.engine.selection import Request, parse_options

    if device and not backend:
        raise UserError(f"--device {device[0]} chooses a GPU; add --backend cuda")
    name = _only("--backend", [each.lower() for each in backend or ()]) or DEFAULT_BACKEND
    backend_class(name)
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


def sharded(request: "Request", shard: str | None, has_device: bool) -> "Request":
    """`auto` takes the share from the launcher's rank, and the GPU too unless one was named."""
    from collector.backends import backend_class
    from collector.cluster.launcher import placement

    if shard is None:
        return request
    if shard.lower() != "auto":
        found = re.fullmatch("([0-9]{1,9})/([0-9]{1,9})", shard.strip())
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UserError(f"--shard {shard} must be auto, or I/N with I from 1 to N, such as 2/8")
        return replace(request, shard=int(found[1]), shards=int(found[2]))
    place = placement()
    if place is None:
        print("warning: no mpirun or srun started this, so it takes every case", file=sys.stderr)
        return request
    if not has_device:
        request = replace(
            request, device=backend_class(request.backend).device_for_rank(place.local_rank)
        )
    return replace(request, shard=place.rank + 1, shards=place.size)


def _only(option: str, values: list[Value] | None) -> Value | None:
    """Letting the last one win would silently drop what the user also asked for."""
    if len(set(values or ())) > 1:
        raise UserError(f"{option} is given twice with different values; run once for each")
    return values[0] if values else None


def _words(lists: list[str] | None) -> list[str]:
    return [word.strip() for each in lists or () for word in each.split(",")]
