"""The one spelling of parameters and case names, so that equal cases share a history."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import TypeVar

Cell = TypeVar("Cell")

# No leading zeros and no long exponents: "007" and the hash "12e4567" are text.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,99})")
_PAIR_TOKEN = re.compile(r"\\[\\;=]|.", re.DOTALL)


def value_text(value: object) -> str:
    """Spell a parameter value: 256, "256" and 256.0 all give "256"."""
    if isinstance(value, str):
        text = value.strip()
        if text in ("True", "False"):
            return text.lower()
        number = typed_value(text)
        return text if isinstance(number, str) else value_text(number)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        real = float(value)
        return str(int(real)) if real.is_integer() and abs(real) < 1e16 else repr(real)
    if isinstance(value, numbers.Complex):
        real_text, imaginary = value_text(value.real), value_text(value.imag)
        if imaginary == "0":
            return real_text
        return f"{real_text}{'' if imaginary.startswith('-') else '+'}{imaginary}j"
    if isinstance(value, tuple | list):
        return "x".join(value_text(item) for item in value)
    text = getattr(value, "__name__", None) or str(value)
    if " at 0x" in text or text == "<lambda>":
        raise ValueError(f"{text} has no name that lasts from run to run; use text or a number")
    return value_text(text)


def storable(cell: Cell) -> Cell | str:
    """Text with bytes that are not UTF-8, as in a file's name, gets them spelt out."""
    if isinstance(cell, str) and not cell.isascii():
        return cell.encode(errors="backslashreplace").decode()
    return cell


def typed_value(text: str) -> int | float | str:
    """The number that a parameter value spells, or else the text itself."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


def _escape(text: str, separators: str) -> str:
    text = storable(text)
    for character in "\\" + separators:
        text = text.replace(character, "\\" + character)
    return text


def format_pairs(pairs: Mapping[str, str]) -> str:
    """`key=value;key=value` with sorted keys; a backslash escapes `;`, `=` and itself."""
    if not all(map(str.strip, pairs)):
        raise ValueError("a parameter or version has no name")
    return ";".join(f"{_escape(key, ';=')}={_escape(pairs[key], ';=')}" for key in sorted(pairs))


def parse_pairs(text: str) -> dict[str, str]:
    """Undo `format_pairs`. Spaces round keys and values and empty entries are dropped."""
    pairs: dict[str, str] = {}
    key: str | None = None
    word = ""
    for token in [*_PAIR_TOKEN.findall(text), ";"]:
        if token == "=" and key is None:
            key, word = word.strip(), ""
        elif token != ";":
            word += token[-1]
        elif key:
            if key in pairs:
                raise ValueError(f"{key!r} is given twice")
            pairs[key], key, word = word.strip(), None, ""
        elif word.strip() or key is not None:
            raise ValueError(f"{word.strip()!r} is not key=value")
    return pairs


def format_params(params: Mapping[str, object]) -> str:
    """The stored form of a case's parameters: `n=256;precision=d`."""
    return format_pairs({str(key).strip(): value_text(value) for key, value in params.items()})


def case_name(suite: str, kernel: str, params: str) -> str:
    """`suite/kernel[key=value,…]`, from parameters in their stored form."""
    pairs = parse_pairs(params).items()
    inside = ",".join(f"{_escape(key, ',=[]')}={_escape(value, ',=[]')}" for key, value in pairs)
    return f"{_escape(suite, '/[]')}/{_escape(kernel, '[]')}" + (f"[{inside}]" if inside else "")


def natural_key(text: str) -> list[tuple[float, str]]:
    """A sort key that puts n=64 before n=1024."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", text)
    return [(float(part), part) if i % 2 else (-1.0, part) for i, part in enumerate(parts)]
