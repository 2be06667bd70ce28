"""The options that commands share, declared once."""

import math
import re
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from collector.instruments import INSTRUMENTS


class Plain(StrEnum):
    TABLE = "table"
    JSON = "json"


def count(text: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]{1,9}", str(text)) or int(text) < least:
        raise BadParameter(f"{text!r} is not a whole number from {least} up")
    return int(text)


def index(text: str) -> int:
    return count(text, least=0)


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise BadParameter(f"{text!r} is not a number of seconds above 0")


def percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(str(text).strip().removesuffix("%"))) < 1e6:
            return number
    raise BadParameter(f"{text!r} is not a percentage, such as 5")


def address(text: str) -> str:
    if text and not text.startswith(("https://", "http://")):
        raise BadParameter(f"{text!r} must start with https:// or http://")
    return text


# Options under a title of their own in `--help`.
CaseOption = partial(Option, rich_help_panel="Which cases")
MeasuringOption = partial(Option, rich_help_panel="How to measure")
_PlaceOption = partial(Option, rich_help_panel="Project and store")

Db = Annotated[
    Path | None,
    _PlaceOption("--db", metavar="FILE", help="The store.  [default: .kerneltrend/results.duckdb]"),
]
Repo = Annotated[
    Path | None, _PlaceOption("--repo", metavar="DIR", help="The project.  [default: here]")
]
MachineName = Annotated[
    str | None, _PlaceOption("--machine", metavar="NAME", help="The machine's name in the store.")
]
OnlyMachine = Annotated[
    str | None, _PlaceOption("--machine", metavar="NAME", help="Only this machine's results.")
]
Suites = Annotated[
    list[str] | None,
    Argument(
        metavar="[SUITE]... [-- SUITE OPTIONS]",
        help="A built-in suite, one named in kerneltrend.toml, or a .py file.  "
        "[default: all in kerneltrend.toml]",
    ),
]
Patterns = Annotated[
    list[str] | None,
    CaseOption(
        "-k", metavar="TEXT", help="Only cases whose name has all these words. Repeat for more."
    ),
]
TodaysSuite = Annotated[
    bool, MeasuringOption("--todays-suite", help="Measure other commits with today's benchmarks.")
]
Timeout = Annotated[
    float | None,
    MeasuringOption(metavar="SECONDS", parser=seconds, help="Limit per round.  [default: 300]"),
]
Measure = Annotated[
    list[str] | None,
    MeasuringOption(metavar="NAME,…", help=f"Any of {', '.join(INSTRUMENTS)}.  [default: time]"),
]
Site = Annotated[
    str | None,
    Option(
        metavar="URL", parser=address, help="The trend site, for links.  [default: on GitHub Pages]"
    ),
]
TableOrJson = Annotated[Plain, Option("--format", case_sensitive=False, help="How to print it.")]
