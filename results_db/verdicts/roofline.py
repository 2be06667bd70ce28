"""How near a case comes to what its machine can do, and what bounds it."""

import math
from contextlib import suppress
from typing import NamedTuple

from results_db.model.errors import UserError
from results_db.model.names import parse_pairs
from results_db.model.precisions import DTYPE_NAMES, precision_name
from results_db.model.records import Case
from results_db.model.roofs import TF32, Roof

MEMORY, ARITHMETIC = "memory", "arithmetic"
PASSING = 1.1  # of a limit: a share above it is more than the roof's own error
BUSY = "The roofs were measured on a busy machine, and may be too low; measure them again."
_REAL = {"c": "s", "z": "d"}  # complex products run on the same units


class Limit(NamedTuple):
    """The least time that a call's work can take."""

    seconds: float
    bound: str
    peak: str  # the precision whose roof holds; empty if the case states no flops
    fits_cache: bool

    def words(self, is_passed: bool) -> str:
        if self.bound == MEMORY:
            passed = "from cache" if self.fits_cache else "above the memory roof"
            return passed if is_passed else MEMORY
        name = DTYPE_NAMES.get(self.peak, self.peak)
        return f"above the {name} roof" if is_passed else f"{name} {ARITHMETIC}"


def limits(roof: Roof, case: Case, numbers: str, flops: float, size: float) -> list[Limit]:
    """The first that a time does not pass holds for it, or else the last.

    Float32 has a second, for tensor cores. There is none if a roof is missing.
    """
    if not (flops or size) or (size and not roof.bandwidth):
        return []
    memory, fits_cache = size and size / roof.bandwidth, size <= roof.traffic / 4
    if not flops:
        return [Limit(memory, MEMORY, "", fits_cache)]
    found = []
    for peak in _peaks(roof, case, numbers):
        arithmetic = flops / roof.peaks[peak]
        bound = ARITHMETIC if arithmetic > memory else MEMORY
        found.append(Limit(max(arithmetic, memory), bound, peak, fits_cache))
        if bound == MEMORY:
            break
    return found


def share_of(own: list[Limit], seconds: float) -> tuple[float, str]:
    """A time's share of its limit, and what bounds it."""
    limit = next((each for each in own if each.seconds / seconds <= PASSING), own[-1])
    return limit.seconds / seconds, limit.words(limit.seconds / seconds > PASSING)


def format_share(share: float) -> str:
    return f"{share:,.0%}" if share >= 0.0995 else f"{math.ceil(1000 * share) / 1000:.1%}"


def _peaks(roof: Roof, case: Case, numbers: str) -> list[str]:
    """Without a precision that has a roof, the highest: the share is then too low, if anything."""
    params = parse_pairs(case.params)
    with suppress(UserError):
        name = precision_name(params.get("precision") or numbers or params.get("dtype"))
        name = _REAL.get(name, name)
        if name in roof.peaks:
            return [name, TF32] if name == "s" and TF32 in roof.peaks else [name]
        if name in _REAL.values():  # it has one, which was not measured
            return []
    return sorted(roof.peaks, key=roof.peaks.__getitem__)[-1:]
