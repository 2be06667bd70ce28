"""A comparison as Markdown, for a pull request, and the cells that the terminal shows too."""

import re
from itertools import groupby

from results_db.comparison import Comparison, Row, Verdict
from results_db.units import format_change, format_value

_MARKERS = {Verdict.FAILED: "-", Verdict.SLOWER: "-", Verdict.FASTER: "+", Verdict.UNSURE: "!"}


def markdown(comparison: Comparison) -> str:
    lines = [
        f"**{comparison.headline()}.**",
        "",
        f"{_code(comparison.head)} against {_code(comparison.base)}.",
    ]
    if (mean := comparison.geometric_mean()) is not None:
        lines[-1] += f" Geometric mean of the times: {format_change(mean)}."
    lines += [f"\n> {_code(note)}" for note in comparison.notes]

    def group_of(row: Row) -> tuple[str, str]:
        return row.quantity.case.suite, row.machine

    for (suite, machine), members in groupby(sorted(comparison.ranked(), key=group_of), group_of):
        rows = list(members)
        unchanged = [row for row in rows if row.verdict is Verdict.UNCHANGED]
        lines += ["", f"### {_code(suite)} on {_code(machine)}"]
        if len(unchanged) < len(rows):
            lines += ["", *_block(rows[: len(rows) - len(unchanged)])]
        if unchanged:
            summary = f"<details><summary>{len(unchanged):,} unchanged</summary>"
            lines += ["", summary, "", *_block(unchanged), "", "</details>"]
    return "\n".join(lines) + "\n"


def cells(row: Row) -> list[str]:
    """Benchmark, runtime, difference and threshold."""
    quantity = row.quantity
    name = quantity.case.name + ("" if quantity.metric == "time" else f" {quantity.metric}")
    both = row.base is not None and row.head is not None
    return [
        name,
        "" if row.head is None else format_value(row.head, quantity.unit),
        format_change(row.ratio) if both else "",
        "" if row.threshold is None else f"±{row.threshold:.1%}",
    ]


def _block(rows: list[Row]) -> list[str]:
    table = [["Benchmark", "Runtime", "Diff", "Threshold"]]
    table += [[_one_line(name).partition("/")[2], *rest] for name, *rest in map(cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    marks = [" ", *(_MARKERS.get(row.verdict, "#") for row in rows)]
    remarks = ["", *(_remark(row) for row in rows)]
    lines = [
        "  ".join(
            [f"{mark} {name.ljust(widths[0])}", *map(str.rjust, rest, widths[1:]), remark]
        ).rstrip()
        for mark, (name, *rest), remark in zip(marks, table, remarks, strict=True)
    ]
    fence = _fence("\n".join(lines), least=3)
    return [f"{fence}diff", *lines, fence]


def _remark(row: Row) -> str:
    verdict = "" if row.verdict is Verdict.UNCHANGED else row.verdict.value
    return f"{verdict} ({_one_line(row.note)[:160]})" if row.note else verdict


def _code(text: object) -> str:
    """Users' text as a code span, in which it can neither format nor mention anyone."""
    line = _one_line(str(text))
    fence = _fence(line, least=1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _one_line(text: str) -> str:
    return " ".join(text.split())
