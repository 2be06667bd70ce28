"""The rows of a GPU explanation: kernels, copies, waits, and the host's time between them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from results_db.model.explanations import Reason, Row
from results_db.model.metrics import DEVICE_TIME
from results_db.model.profiles import Activity, Launch, Launches, Shape
from results_db.model.units import counted, format_value
from results_db.verdicts.explaining.difference import Difference
from results_db.verdicts.explaining.functions import SMALLEST_SHARE, Ranked
from results_db.verdicts.explaining.wording import code, extent, listed, times

_SIGMAS = 3.5
# By so much the same kernel can differ between two processes, whatever each trace says.
_LEAST_RATIO, _LEAST_S = 0.02, 0.25e-6
_DEAREST_LAUNCH_S = 50e-6  # for the host; Triton's take about 20 µs
_HOST = "the host"


@dataclass(frozen=True)
class _Usual:
    """All of a typical call's launches that have one name."""

    name: str = ""
    activity: Activity = Activity.KERNEL
    count: float = 0
    seconds: float = 0
    error: float = 0
    shape: Shape | None = None  # of the longest
    bytes: float | None = None


def launch_rows(base: Launches, head: Launches, difference: Difference) -> Ranked:
    before, after = _usual(base), _usual(head)
    change = difference.head - difference.base
    waits = [
        sum(x.count for x in own.values() if x.activity is Activity.WAIT) for own in (before, after)
    ]
    before, after = (
        {k: x for k, x in own.items() if x.activity is not Activity.WAIT} for own in (before, after)
    )
    pairs = list(_paired(before, after))
    rows = [_row(*pair) for pair in pairs]
    noises = [
        max(_SIGMAS * math.hypot(old.error, new.error), _LEAST_RATIO * old.seconds, _LEAST_S)
        for old, new, _ in pairs
    ]
    if difference.quantity.metric != DEVICE_TIME.name:
        # A trace slows launches down, so the host's time is what the measurement leaves over.
        host = Row(
            _HOST, max(0, difference.base - _busy(base)), max(0, difference.head - _busy(head)), 0
        )
        noise = max(
            _LEAST_S, _LEAST_RATIO * difference.base, 2 * difference.error * difference.head
        )
        if abs(host.head - host.base) > noise:
            rows = _with_host_time(rows, host, *waits)
            noises += [0] * (len(rows) - len(noises))
    found = [
        replace(row, share=(row.head - row.base) / change)
        for row, noise in zip(rows, noises, strict=True)
        if abs(row.head - row.base) > max(noise, SMALLEST_SHARE * abs(change))
    ]
    found.sort(key=lambda row: -row.share)
    needed = 0.25 if found and found[0].reason is not Reason.COST else 0.5
    return Ranked(found, bool(found) and found[0].share >= needed and not _are_alike(found))


def typical_call(launches: Launches) -> list[Launch]:
    return sorted(
        launches.calls, key=lambda call: max((x.start + x.seconds for x in call), default=0)
    )[len(launches.calls) // 2]


def _are_alike(rows: Sequence[Row]) -> bool:
    """Several kernels that slowed by the same ratio have some other cause, such as the clock."""
    ratios = [row.head / row.base for row in rows if row.reason is Reason.COST and row.base]
    return len(ratios) == len(rows) > 1 and max(ratios) < 1.05 * min(ratios)


def _usual(launches: Launches) -> dict[str, _Usual]:
    by_name: dict[str, list[list[Launch]]] = defaultdict(lambda: [[] for _ in launches.calls])
    for at, call in enumerate(launches.calls):
        for launch in call:
            by_name[launch.name][at].append(launch)
    found = {}
    for name, calls in by_name.items():
        longest = max((x for call in calls for x in call), key=lambda launch: launch.seconds)
        totals = [sum(x.seconds for x in call) for call in calls]
        seconds = statistics.median(totals)
        error = 1.9 * statistics.median(abs(x - seconds) for x in totals) / math.sqrt(len(totals))
        size = longest.bytes and statistics.median_low(
            sum(x.bytes or 0 for x in call) for call in calls
        )
        if count := statistics.median_low(map(len, calls)):
            found[name] = _Usual(name, longest.activity, count, seconds, error, longest.shape, size)
    return found


def _busy(launches: Launches) -> float:
    """For how long the device works in a typical call. Work on two streams at once counts once."""
    totals = []
    for call in launches.calls:
        busy = reached = 0.0
        for launch in (each for each in call if each.activity is not Activity.WAIT):
            busy += max(0, launch.start + launch.seconds - max(launch.start, reached))
            reached = max(reached, launch.start + launch.seconds)
        totals.append(busy)
    return statistics.median(totals)


def _paired(
    before: dict[str, _Usual], after: dict[str, _Usual]
) -> Iterator[tuple[_Usual, _Usual, str]]:
    """Kernels that have gone were replaced by those that are new; the text then says so."""
    gone, new = (
        sorted(
            (x for k, x in own.items() if k not in other and x.activity is Activity.KERNEL),
            key=lambda x: -x.seconds,
        )
        for own, other in ((before, after), (after, before))
    )
    replaced = {each.name for each in (*gone, *new)} if gone and new else set()
    if replaced:
        others = [
            f" and {counted(len(own) - 1, 'other kernel')}" * (len(own) > 1) for own in (new, gone)
        ]
        with_others = others[0] and f", with{others[0].removeprefix(' and')},"
        yield (
            _together(gone),
            _together(new),
            f"now runs{with_others} instead of {code(gone[0].name)}{others[1]}",
        )
    for name in before | after:
        if name not in replaced:
            yield before.get(name, _Usual()), after.get(name, _Usual()), ""


def _together(kernels: Sequence[_Usual]) -> _Usual:
    return replace(
        kernels[0],
        count=sum(each.count for each in kernels),
        seconds=sum(each.seconds for each in kernels),
        error=math.hypot(*(each.error for each in kernels)),
    )


def _row(old: _Usual, new: _Usual, replacement: str) -> Row:
    reason, detail = (Reason.REPLACED, replacement) if replacement else _what_differs(old, new)
    return Row(
        new.name or old.name, old.seconds, new.seconds, 0, reason, detail, old.count, new.count,
        base_shape=old.shape, head_shape=new.shape, base_bytes=old.bytes, head_bytes=new.bytes,
    )  # fmt: skip


def _what_differs(old: _Usual, new: _Usual) -> tuple[Reason, str]:
    is_copy = Activity.COPY in (old.activity, new.activity)
    before, after = (format_value(each.bytes or 0, "bytes") for each in (old, new))
    if not old.count:
        often = f", {times(new.count)}" * (new.count > 1)
        return (
            Reason.COPY if is_copy else Reason.ADDED,
            f"is new{often}{f', and moves {after}' * is_copy}",
        )
    if not new.count:
        return Reason.COPY if is_copy else Reason.REMOVED, "no longer runs"
    if old.count != new.count:
        return (
            Reason.COPY if is_copy else Reason.CALLS,
            f"now runs {times(new.count)}, not {times(old.count)}",
        )
    if before != after:
        return Reason.COPY if is_copy else Reason.COST, f"now moves {after}, not {before}"
    more = "more" if new.seconds > old.seconds else "less"
    if old.shape and new.shape and old.shape != new.shape:
        return _what_shape_differs(old.shape, new.shape, more)
    return Reason.COST, f"takes {more} time{', launched as before' * bool(new.shape)}"


def _what_shape_differs(old: Shape, new: Shape, more: str) -> tuple[Reason, str]:
    """Registers follow from a kernel's code and block, so they are seldom the cause themselves."""
    if old.block != new.block:
        return (
            Reason.SHAPE,
            f"runs with blocks of {extent(new.block)} threads, not {extent(old.block)}",
        )
    if old.grid != new.grid:
        return (
            Reason.SHAPE,
            f"runs with a grid of {extent(new.grid)} blocks, not {extent(old.grid)}",
        )
    before, after = (format_value(each.shared_bytes, "bytes") for each in (old, new))
    uses = [f"{new.registers} registers a thread (was {old.registers})"] * (
        old.registers != new.registers
    )
    uses += [f"{after} of shared memory (was {before})"] * (old.shared_bytes != new.shared_bytes)
    return Reason.COST, f"takes {more} time, with {listed(uses)}"


def _with_host_time(
    rows: list[Row], host: Row, waits_before: float, waits_after: float
) -> list[Row]:
    """It goes to the copy or wait that stalls the host, or to added launches, or else to itself."""
    change = host.head - host.base

    def added(row: Row) -> float:
        return max(0, math.copysign(1, change) * ((row.head_calls or 0) - (row.base_calls or 0)))

    def with_part(row: Row, part: float) -> Row:
        if not part:
            return row
        row = replace(row, detail=f"{row.detail}, the host's time for it included")
        return (
            replace(row, head=row.head + part) if change > 0 else replace(row, base=row.base - part)
        )

    if copies := [
        row
        for row in rows
        if row.reason is Reason.COPY and (added(row) or (row.head - row.base) * change > 0)
    ]:
        copy = max(copies, key=lambda row: abs(row.head - row.base))
        return [with_part(row, change * (row is copy)) for row in rows]
    if (waits_after - waits_before) * change > 0:
        how = f"now happens {times(waits_after)}" if waits_after else "no longer happens"
        detail = how + f", not {times(waits_before)}" * bool(waits_before and waits_after)
        return [
            *rows,
            Row(
                "synchronisation",
                host.base,
                host.head,
                0,
                Reason.SYNCHRONISATION,
                detail,
                waits_before,
                waits_after,
            ),
        ]
    launches = sum(map(added, rows))
    if abs(change) <= launches * _DEAREST_LAUNCH_S:
        return [with_part(row, change * added(row) / launches) for row in rows]
    detail = f"spends {'more' if change > 0 else 'less'} time before and between launches"
    return [*rows, replace(host, reason=Reason.HOST, detail=detail)]
