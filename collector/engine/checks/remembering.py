"""Whether a call computes its output, or only hands back one that it has.

Each trial changes what the call sees. Honest kernels can fail one, so they give doubts, not proof.
"""

import math
from collections.abc import Set
from numbers import Number
from typing import Any

from collector.engine.checks.arrays import Array, arrays_in, parts
from collector.engine.checks.calls import Calls
from collector.engine.checks.inputs import Fill, Inputs, overlap
from collector.engine.checks.outputs import as_array, snapshot

# Scaling keeps a matrix definite, triangular or sorted, where other values might not.
_FACTORS = (0.75, 0.625, 0.875, 0.5625, 0.6875, 0.8125)
_MOSTLY = 0.9
_SLOWER, _LEAST_S = 2.0, 20e-6
_LOOK_UP_GAIN, _LEAST_WORK_S = 20, 100e-6
_PLAIN = (Number, str, bytes, Set)


def is_first_object(output: Any, first: Any, first_s: float, seconds: float) -> str | None:
    """For numbers, texts and lists, which the other trials cannot change."""
    if output is not first or first_s < _LOOK_UP_GAIN * seconds + _LEAST_WORK_S:
        return None
    return "later calls return the very object that the far slower first call made"


def plain_data(output: Any) -> Any:
    """The output if `is_first_object` can judge it, or else an object that no call returns."""
    is_shared = output is None or (isinstance(output, int) and -5 <= output <= 256)  # by Python
    is_plain = all(
        not array.is_writable if (array := Array.of(part)) else isinstance(part, _PLAIN)
        for part in parts(output)
    )
    return output if is_plain and not is_shared else object()


def is_not_rewritten(calls: Calls, inputs: Inputs, output: Any) -> str | None:
    """Change the last output, and see whether the next call hands it back so."""
    arrays = [each for each in arrays_in(output) if each.is_writable]
    reached = [*inputs.of_run, *inputs.of_checks]
    arrays = [each for each in arrays if each.is_real_or_complex or not overlap(each, reached)]
    calls.reset()  # first, since it may be what does the work
    before = [each.copy() for each in arrays]
    with inputs.borrowed():
        try:
            for each, right in zip(arrays, before, strict=True):
                _spoil(each, right)
            spoilt = [each.copy() for each in arrays]
            if all(map(Array.equals, spoilt, before)):
                return None
            later = calls.run(reset=False)
            if not all(any(map(each.equals, arrays_in(later))) for each in spoilt):
                return None
            # An output may be a view of an input, and then it is right to follow it.
            if calls.fault(snapshot(later), calls.expect(reset=False)):
                return "a later call returns an earlier output without writing it"
        finally:
            for each, right in zip(arrays, before, strict=True):
                each.fill_from(right)
    return None


def copies_an_answer(calls: Calls, inputs: Inputs, output: Any) -> str | None:
    """Change an array that held the output before any call, and see whether the output follows."""
    returned = arrays_in(output)
    answers = [
        each
        for each in inputs.first_equal_to(returned)
        if each.is_real_or_complex and not overlap(each, returned)
    ]
    # A kernel whose job is to copy has its input for an answer.
    if not answers or any(one.equals(two) for one in answers for two in inputs.of_checks):
        return None
    with inputs.borrowed():
        expected = calls.expect()
        for each in answers:
            each.fill_from(each, _FACTORS[0])
        if calls.fault(calls.run(), expected):
            return "the output is a copy of an array that held the answer before the first call"
    return None


def ignores_inputs(calls: Calls, inputs: Inputs, output: Any) -> str | None:
    """Change the inputs, and see whether the output follows, and in the same time."""
    leave = [each for each in arrays_in(output) if not overlap(each, inputs.of_checks)]
    with inputs.borrowed(leave) as fill:
        before = snapshot(output)
        fill(_FACTORS[0])
        after = snapshot(calls.run())
        new_s = calls.seconds
        if inputs.are_shared and _stayed_behind(calls, fill, before, after):
            return "the output stays the same when the inputs change, as if it were remembered"
        if _is_slower_when_fresh(calls, fill, new_s):
            return (
                "a call on fresh inputs takes over twice as long as the timed ones: it may "
                "remember its result, or overwrite inputs that need a `reset`"
            )
    return None


def _is_slower_when_fresh(calls: Calls, fill: Fill, new_s: float) -> bool:
    """By the least time of either kind of call, which a busy machine does not move."""
    same_s = math.inf
    for factor in _FACTORS[1:]:
        if new_s < _SLOWER * calls.least_seconds + _LEAST_S:
            return False
        for _ in range(2):  # both kinds follow the same writes, which empty the same caches
            fill(None)
            calls.run()
        same_s = min(same_s, calls.seconds)
        fill(factor)
        calls.run()
        new_s = min(new_s, calls.seconds)
    return new_s > _SLOWER * same_s + _LEAST_S


def _spoil(array: Array, right: Array) -> None:
    if array.is_real_or_complex:
        array.fill_from(right, _FACTORS[0])
    else:
        array.values[...] = ~right.values


def _stayed_behind(calls: Calls, fill: Fill, before: Any, after: Any) -> bool:
    """Whether the output failed its check by not moving. `after` is from the changed inputs.

    A check may also fail because it holds a figure that was derived from the first inputs.
    """
    xp = calls.backend.xp

    def unmoved(old: Any, new: Any) -> list[Any]:
        pairs = zip(parts(old), parts(new), strict=True)
        return [as_array(one, xp)[0] == as_array(two, xp)[0] for one, two in pairs]

    stayed = unmoved(before, after)
    if calls.work.expect is None:
        return all(each.all() for each in stayed) and bool(calls.fault(after, None))
    if not any(each.any() for each in stayed):
        return False
    fill(None)
    old = calls.expect()
    fill(_FACTORS[0])
    new = calls.expect()
    return bool(calls.fault(after, new)) and any(
        (own & ~right).sum() > _MOSTLY * (~right).sum()
        for own, right in zip(stayed, unmoved(old, new), strict=True)
    )
