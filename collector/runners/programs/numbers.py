"""Finding the result in a program's output."""

import re

_NUMBER = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+(?:e[-+]?\d+)?|nan|inf)"
_BARE_LINE = re.compile(
    rf"^[ \t]*({_NUMBER})[ \t]*([a-zµμ][\w/µμ]*)?[ \t]*$", re.IGNORECASE | re.MULTILINE
)


def find_numbers(output: str, pattern: str | None, unit: str | None) -> tuple[list[float], str]:
    """Every match of the pattern is a sample. Without one, the last line that is just a number.

    Raises ValueError, saying what is missing.
    """
    if pattern is None:
        lines = _BARE_LINE.findall(output)
        found = [(text, own) for text, own in lines if unit is None or own in ("", unit)][-1:]
        if not found:
            raise ValueError("no line of its output is just a number; `pattern` can find one")
    else:
        found = [_parts(match) for match in re.finditer(pattern, output, re.MULTILINE)]
        if not found:
            raise ValueError(f"its output does not match {pattern}")
    units = {own or unit or "" for _, own in found}
    if len(units) > 1 or (unit is None and units == {""}):
        raise ValueError('its numbers have no unit, or several; set one, such as unit = "us"')
    for text, _ in found:
        if not re.fullmatch(_NUMBER, text.strip(), re.IGNORECASE):
            raise ValueError(f"{text!r} in its output is not a number")
    return [float(text) for text, _ in found], units.pop()


def _parts(match: re.Match[str]) -> tuple[str, str]:
    """The first group is the number, and a second its unit."""
    number, unit, *_ = (*match.groups(""), "") if match.groups() else (match[0], "")
    return number, unit
