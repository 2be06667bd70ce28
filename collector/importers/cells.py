"""Numbers, dates and flags as people and spreadsheets spell them."""

import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser as date_parser

_NO_NUMBER = {"", "-", "n/a", "na", "#n/a", "null", "none"}
_GROUP_SPACES = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))")
_EXPONENT = r"([eE][+-]?\d+)?"
_WITH_POINT = re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}(,\d{{3}})+)(\.\d*)?|\.\d+){_EXPONENT}")
_WITH_COMMA = re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+){_EXPONENT}")
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "wahr", "vrai"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "falsch", "faux"], False
)


def number_reader(texts: Collection[str], separator: str) -> Callable[[str], float]:
    """A reader for a column of numbers, whose decimal mark is learnt from all of them.

    It returns NaN for an empty cell, and raises ValueError rather than guess at `1,234`.
    """
    bare = [_bare(text) for text in texts]
    has_point = any(_WITH_POINT.fullmatch(t) and not _WITH_COMMA.fullmatch(t) for t in bare)
    has_comma = any(
        _WITH_COMMA.fullmatch(t) and not _WITH_POINT.fullmatch(t) for t in bare if "," in t
    )
    # Spreadsheets separate by semicolons precisely where the comma is the decimal mark.
    commas = not has_point and (has_comma or (separator == ";" and any("," in t for t in bare)))

    def read(text: str) -> float:
        text = _bare(text)
        if text.lower() in _NO_NUMBER:
            return math.nan
        if text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            return float(text)
        if commas and _WITH_COMMA.fullmatch(text):
            return float(text.replace(".", "").replace(",", "."))
        if _WITH_POINT.fullmatch(text):
            if "," in text and not has_point:
                raise ValueError("is ambiguous; write it with a decimal point and no grouping")
            return float(text.replace(",", ""))
        if _WITH_COMMA.fullmatch(text):
            raise ValueError("has a decimal comma, but other rows have a decimal point")
        raise ValueError("is not a number")

    return read


def _bare(text: str) -> str:
    return _GROUP_SPACES.sub("", text.strip()).replace("\u2212", "-")


def date_reader(texts: Collection[str]) -> Callable[[str], datetime | None]:
    """A reader for a column of dates. `01/02/2024` needs another row to tell day from month."""
    pairs = [pair for text in texts if (pair := _day_and_month(text))]
    day_first = any(first > 12 for first, _ in pairs)
    month_first = any(second > 12 for _, second in pairs)

    def read(text: str) -> datetime | None:
        if not text:
            return None
        pair = _day_and_month(text)
        dotted = re.match(r"\d+\.", text) is not None  # nobody writes the month first with dots
        if pair and pair[0] != pair[1] and day_first == month_first and not dotted:
            raise ValueError("could be day first or month first; write it like 2024-02-01")
        return parse_date(text, day_first=bool(pair) and (day_first or dotted))

    return read


def _day_and_month(text: str) -> tuple[int, int] | None:
    found = re.match(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d", text)
    return (int(found[1]), int(found[2])) if found else None


def parse_date(text: str, day_first: bool = False) -> datetime:
    """A moment in UTC, without a zone. A time that names no zone is taken to be UTC."""
    try:
        if re.fullmatch(r"\d{9,13}(\.\d+)?", text):  # since 1970, in seconds or milliseconds
            return from_epoch(float(text) / (1000 if float(text) > 1e11 else 1))
        moment = None
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
        if moment is None:
            # Two defaults show whether the parser filled in a part that the text lacks.
            moment, other = (
                date_parser.parse(text, dayfirst=day_first, default=datetime(year, n, n))
                for year, n in ((2000, 1), (2004, 3))
            )
            if moment != other:
                raise ValueError
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise ValueError("is not a date; write it like 2024-02-01T13:30:00Z") from None


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def read_flag(text: str) -> bool | None:
    if text and text.lower() not in _FLAGS:
        raise ValueError("is neither true nor false")
    return _FLAGS.get(text.lower())
