"""Users' text in Markdown."""

import re


def code(text: object) -> str:
    """As a code span, in which it can neither format nor mention anyone."""
    line = one_line(str(text)) or " "
    marks = fence(line, least=1)
    return f"{marks} {line} {marks}" if "`" in line else f"`{line}`"


def fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def one_line(text: str, longest: int = 400) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= longest else f"{line[: longest // 2]}…{line[-longest // 2 :]}"
