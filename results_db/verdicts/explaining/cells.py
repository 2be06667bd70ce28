"""An explanation's figures as text, the same in the terminal, in Markdown and on the site."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from results_db.model.explanations import Explanation, Row
from results_db.model.profiles import Activity, Cost, Launch
from results_db.model.units import SECONDS, format_change, format_value
from results_db.verdicts.explaining.wording import amount, extent, from_to

# "Idle before" is for how long the device had nothing to do, while the host was at work.
LAUNCH_TITLES = ("count", "idle before", "time", "grid", "block", "registers", "shared or moved")
_METHODS = {
    SECONDS: "Rows are in time per call.",
    Cost.CYCLES: "Rows are in cycles, estimated from instructions and simulated caches.",
    Cost.INSTRUCTIONS: "Rows are in instructions.",
}


class RowCells(NamedTuple):
    share: str
    base: str
    head: str
    calls: str
    place: str


def measured(explanation: Explanation) -> str:
    base, head = explanation.base_value, explanation.head_value
    change = format_change(head / base if base else None)
    return f"{from_to(base, head, explanation.value_unit)} ({change})"


def method(explanation: Explanation) -> str:
    if not explanation.profiler:
        return ""
    how = _METHODS.get(explanation.unit, "") if explanation.rows else ""
    return f"Profiled with {explanation.profiler}. {how}".strip()


def row_cells(row: Row, unit: str) -> RowCells:
    calls = dict.fromkeys(
        "?" if x is None else f"{x:,.0f}" for x in (row.base_calls, row.head_calls)
    )
    base, head = (amount(each, unit if unit == SECONDS else "") for each in (row.base, row.head))
    return RowCells(
        f"{row.share:.0%}",
        base,
        head,
        " → ".join(calls) if calls != {"?": None} else "",
        f"{row.file}:{row.line}" if row.file and row.line else row.file or "",
    )


def launch_cells(launches: Sequence[Launch]) -> Iterator[tuple[str, list[str]]]:
    """Names, and figures under LAUNCH_TITLES. Launches that are alike are summed."""
    groups: dict[object, list[tuple[Launch, float]]] = {}
    reached = 0.0
    for launch in launches:
        is_work = launch.activity is not Activity.WAIT
        idle = max(0, launch.start - reached) * is_work
        groups.setdefault((launch.name, launch.shape), []).append((launch, idle))
        reached = max(reached, (launch.start + launch.seconds) * is_work)
    for group in groups.values():
        first, shape = group[0][0], group[0][0].shape
        size = shape.shared_bytes if shape else sum(each.bytes or 0 for each, _ in group)
        yield (
            first.name,
            [
                f"{len(group):,}",
                ""
                if first.activity is Activity.WAIT
                else amount(sum(idle for _, idle in group), SECONDS),
                amount(sum(each.seconds for each, _ in group), SECONDS),
                extent(shape.grid) if shape else "",
                extent(shape.block) if shape else "",
                str(shape.registers) if shape else "",
                format_value(size, "bytes") if size else "",
            ],
        )
