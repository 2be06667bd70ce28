"""`compare --run`: explaining the worst rows while both sides are still loaded."""

import math
import time
from collections.abc import Mapping, Sequence

from collector.instruments.profilers.base import ProfileFailed
from kerneltrend.measuring.explaining import Sides, difference_of, explain_difference
from kerneltrend.measuring.paired import PairedSuite
from results_db.model.records import Quantity
from results_db.verdicts.comparisons.rows import Comparison, Row, Verdict

_MOST = 3  # for each suite and instrument


def explain_worst(
    comparison: Comparison,
    paired: PairedSuite,
    sides: Sides,
    rows: Sequence[Row],
    log_ratios: Mapping[Quantity, Sequence[float]],
    deadline: float,
) -> None:
    """One metric of each case, and none that would start after the deadline."""
    slower = [row for row in rows if row.verdict is Verdict.SLOWER and row.base and row.ratio]
    begun = 0
    for row in sorted(slower, key=lambda row: -abs(math.log(row.ratio or 1))):
        case, metric = row.quantity[:2]
        is_done = any(each.case == case for each in comparison.explanations)
        if is_done or begun == _MOST or not sides[1].runner.profilers(case, metric, 1):
            continue
        if time.monotonic() > deadline:
            comparison.notes.append(
                f"No time was left to explain {case.name}; `kerneltrend explain` does."
            )
            return
        begun += 1
        try:
            difference = difference_of(row, log_ratios[row.quantity])
            comparison.explanations.append(
                explain_difference(paired, sides, difference).explanation
            )
        except ProfileFailed as failure:
            comparison.notes.append(f"{case.name} is not explained: {failure}")
