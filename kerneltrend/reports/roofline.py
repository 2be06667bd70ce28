"""The column of `run` that holds each time against its machine's roofs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from results_db.model.decisions import Decisions
from results_db.model.names import parse_pairs
from results_db.model.records import Quantity, Result, Run
from results_db.model.roofs import NUMBERS, Roofs
from results_db.verdicts.roofline import BUSY, format_share, limits, share_of


class Shares(NamedTuple):
    cells: Mapping[Quantity, str] = {}
    caveat: str = ""


def shares_of(roofs: Roofs, decisions: Decisions, results: Iterable[tuple[Run, Result]]) -> Shares:
    """A doubtful time gets none."""
    cells, caveat = {}, ""
    for run, result in results:
        case = result.quantity.case
        machine = decisions.machine(run.machine)
        device = roofs.device(machine, case)
        if not device and any(each.machine == machine for each in roofs.of_devices):
            caveat = "`kerneltrend run roofline`, with this backend and threads, gives the limits."
        if device and result.value and not result.doubt:
            numbers = parse_pairs(result.telemetry or "").get(NUMBERS, "")
            work = result.flops or 0, result.bytes or 0
            if own := limits(roofs.of_devices[device], case, numbers, *work):
                share, words = share_of(own, result.value)
                cells[result.quantity] = f"{format_share(share):>4} {words}"
                caveat = BUSY if roofs.of_devices[device].was_busy else caveat
    return Shares(cells, caveat)
