"""Two sides, row by row: what `compare` finds, however the sides were measured."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from results_db.model.metrics import metric_named
from results_db.model.records import Quantity, Result, Status


class Verdict(StrEnum):  # from the most to the least urgent
    FAILED = "failed"
    SLOWER = "slower"
    FASTER = "faster"
    UNSURE = "unsure"
    NEW = "new"
    MISSING = "missing"
    UNCHANGED = "unchanged"


class Row(NamedTuple):
    quantity: Quantity
    machine: str
    verdict: Verdict
    base: float | None = None
    head: float | None = None
    ratio: float | None = None  # head over base
    threshold: float | None = None  # as a fraction: 0.05 is ±5%
    note: str = ""
    finding: str | None = None  # the id of the finding between the sides that accounts for it

    @property
    def judged(self) -> bool:
        return self.verdict is Verdict.FAILED or (
            self.verdict is not Verdict.UNSURE and self.threshold is not None
        )


class Side(NamedTuple):
    name: str  # as the user gave it
    commit: str | None = None

    def __str__(self) -> str:
        plain = not self.commit or self.commit.startswith(self.name)
        return (
            self.name[: 40 if not self.commit else 10]
            if plain
            else f"{self.name} ({(self.commit or '')[:10]})"
        )


@dataclass
class Comparison:
    base: Side
    head: Side
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def ranked(self) -> list[Row]:
        order = list(Verdict)
        return sorted(
            self.rows, key=lambda r: (order.index(r.verdict), -abs(math.log(r.ratio or 1)))
        )

    @property
    def regressed(self) -> bool:
        return any(row.verdict in (Verdict.FAILED, Verdict.SLOWER) for row in self.rows)

    @property
    def judged(self) -> bool:
        return any(row.judged for row in self.rows)

    def geometric_mean(self) -> float | None:
        """Of the times' ratios."""
        ratios = [
            row.ratio
            for row in self.rows
            if row.ratio and metric_named(row.quantity.metric).is_main
        ]
        return statistics.geometric_mean(ratios) if ratios else None

    def headline(self) -> str:
        counts = Counter(row.verdict for row in self.rows)
        summary = ", ".join(f"{counts[each]:,} {each.value}" for each in Verdict if counts[each])
        if not self.judged:
            return f"Nothing could be judged{': ' if summary else ''}{summary}"
        return f"{'Regression' if self.regressed else 'No regression'}: {summary}"


def row_without_figures(
    quantity: Quantity, machine: str, base: Result | None, head: Result | None
) -> Row | None:
    """The row for a case that is absent, skipped or failing on a side; None if it is neither."""
    before, after = base and base.value, head and head.value
    if before is not None and after is not None:
        return None
    row = Row(quantity, machine, Verdict.MISSING, before, after)
    if head and head.status.failed:
        note = f"{head.status.value}: {head.reason}"
        if base and base.status is head.status:  # not this change's doing
            return row._replace(verdict=Verdict.UNSURE, note=f"on both sides, {note}")
        return row._replace(verdict=Verdict.FAILED, note=note)
    if after is not None:
        return row._replace(
            verdict=Verdict.NEW, note=f"the base was {base.status.value}" if base else ""
        )
    return row._replace(
        note=f"skipped: {head.reason}" if head and head.status is Status.SKIPPED else ""
    )


def with_doubts(row: Row, of_base: str | None, of_head: str | None) -> Row:
    """A doubtful value may be too good, so it shows neither a gain nor that nothing was lost."""
    if of_head:
        is_claim = row.verdict is Verdict.FASTER or (
            row.verdict is Verdict.UNCHANGED and not of_base
        )
        return row._replace(
            verdict=Verdict.UNSURE if is_claim else row.verdict, note=f"doubtful: {of_head}"
        )
    if of_base and row.verdict is Verdict.SLOWER:
        return row._replace(verdict=Verdict.UNSURE, note=f"the base is doubtful: {of_base}")
    return row


def direction_of(change: float, higher_is_better: bool) -> Verdict:
    return Verdict.FASTER if (change > 0) == higher_is_better else Verdict.SLOWER


def with_unit_changes_joined(rows: Iterable[Row]) -> list[Row]:
    """A case that is missing in one unit and new in another is one row that cannot be compared."""
    rows = list(rows)
    gone = {
        (r.quantity.case, r.machine): r
        for r in rows
        if r.verdict is Verdict.MISSING and r.base is not None
    }
    joined, replaced = [], set()
    for row in rows:
        old = gone.get((row.quantity.case, row.machine)) if row.verdict is Verdict.NEW else None
        if old and old.quantity.unit != row.quantity.unit and old not in replaced:
            replaced.add(old)
            note = (
                f"not comparable: the unit went from {old.quantity.unit!r} to {row.quantity.unit!r}"
            )
            row = row._replace(verdict=Verdict.UNSURE, note=note)
        joined.append(row)
    return [row for row in joined if row not in replaced]
