"""Whether a call computes its output, or only hands back one that it has.

Each trial changes what the call sees. Honest kernels can fail one, so they give doubts, not proof.
"""

from typing import Any

from collector.engine.checks.arrays import Array, arrays_in
from collector.engine.checks.calls import Calls
from collector.engine.checks.inputs import Inputs, overlap
from collector.engine.checks.outputs import snapshot

# Scaling keeps a matrix definite, triangular or sorted, where other values might not.
_FACTORS = (0.75, 0.625, 0.875, 0.5625, 0.6875, 0.8125)
_MOSTLY = 0.9
_SLOWER, _LEAST_S = 2.0, 20e-6


def is_not_rewritten(calls: Calls, inputs: Inputs, output: Any) -> str | None:
    """Change the last output, and see whether the next call hands it back so."""
    arrays = [each for each in arrays_in(output) if each.is_writable]
    reached = [*inputs.of_run, *inputs.of_checks]
    arrays = [each for each in arrays if each.is_real_or_complex or not overlap(each, reached)]
    before = [each.copy() for each in arrays]
    with inputs.borrowed():
        try:
            for each, right in zip(arrays, before, strict=True):
                _spoil(each, right)
            spoilt = [each.copy() for each in arrays]
            if all(map(Array.equals, spoilt, before)):
                return None
            later = calls.run()
            is_kept = all(any(map(each.equals, arrays_in(later))) for each in spoilt)
            # An output may be a view of an input, and then it is right to follow it.
            if is_kept and calls.fault(snapshot(later), calls.expect()):
                return "a later call returns an earlier output without writing it"
        finally:
            for each, right in zip(arrays, before, strict=True):
                each.fill_from(right)
    return None


def ignores_inputs(calls: Calls, inputs: Inputs, output: Any) -> str | None:
    """Change the inputs, and see whether the output follows, and in the same time."""
    same_s, returned = calls.seconds, arrays_in(output)
    leave = [each for each in returned if not overlap(each, inputs.of_checks)]
    with inputs.borrowed(leave) as fill:
        before = snapshot(output)
        fill(_FACTORS[0])
        after = snapshot(calls.run())
        new_s = calls.seconds
        if inputs.are_shared and _is_mostly_same(after, before):
            fill(_FACTORS[0])
            if calls.fault(after, calls.expect()):
                return "the output stays the same when the inputs change, as if it were remembered"
        for factor in _FACTORS[1:]:
            if new_s < _SLOWER * same_s + _LEAST_S:
                return None
            # Both calls follow the same writes, which empty the same caches.
            for _ in range(2):
                fill(None)
                calls.run()
            same_s = calls.seconds if factor == _FACTORS[1] else min(same_s, calls.seconds)
            fill(factor)
            calls.run()
            new_s = min(new_s, calls.seconds)
    if new_s < _SLOWER * same_s + _LEAST_S:
        return None
    return (
        "a call on fresh inputs takes over twice as long as the timed ones: it may remember its "
        "result, or overwrite inputs that need a `reset`"
    )


def _spoil(array: Array, right: Array) -> None:
    if array.is_real_or_complex:
        array.fill_from(right, _FACTORS[0])
    else:
        array.values[...] = ~right.values


def _is_mostly_same(after: Any, before: Any) -> bool:
    new, old = arrays_in(after), arrays_in(before)
    if not old:
        return bool(after == before)
    return any(one.share_kept_from(two) > _MOSTLY for one, two in zip(new, old, strict=False))
