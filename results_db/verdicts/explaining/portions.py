"""Dividing two profiles' stacks among the functions that answer for them.

A stack belongs to its innermost function that is the project's own and that both sides have. So
a library's time counts for its caller, and extracting or inlining a function changes nothing. A
function whose number of calls has changed answers for all that lies under it instead.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from results_db.model.explanations import Reason
from results_db.model.profiles import Function, Stack
from results_db.verdicts.explaining.sides import Sides

TIMED_CALL = Function("the timed call", "")


@dataclass
class Portion:
    function: Function
    reason: Reason
    # Each stack, with the place of that function in it; -1 for the timed call.
    places: dict[Stack, int] = field(default_factory=dict)
    caller: Function | None = None  # of a function that only one side has
    replaced: Function | None = None


def portions(sides: Sides) -> Iterator[Portion]:
    shared = sides.base.functions & sides.head.functions
    shared |= set(filter(sides.may_have_been_missed, sides.base.functions ^ sides.head.functions))
    if any(frame.function.is_own for stack in sides.stacks for frame in stack):
        shared = {function for function in shared if function.is_own}
    recounted = _recounted(sides, shared)
    found: dict[Function, Portion] = {}
    for stack in sides.stacks:
        places = [at for at, frame in enumerate(stack) if frame.function in shared]
        at = next((at for at in places if stack[at].function in recounted), max(places, default=-1))
        owner = stack[at].function if at >= 0 else TIMED_CALL
        reason = Reason.CALLS if owner in recounted else Reason.COST
        found.setdefault(owner, Portion(owner, reason)).places[stack] = at
    for portion in found.values():
        yield from (
            _with_callees_apart(sides, portion) if portion.reason is Reason.COST else [portion]
        )


def _recounted(sides: Sides, shared: set[Function]) -> set[Function]:
    """Those whose calls alone would account for half the change in their cost."""
    under: dict[Function, set[Stack]] = defaultdict(set)
    for stack in sides.stacks:
        for frame in stack:
            under[frame.function].add(stack)
    found = set()
    for function in shared:
        before, after = sides.base.calls[function], sides.head.calls[function]
        change = sides.change(under[function])
        if before and after and change:
            # Either side may have too few samples to tell what a call costs.
            each = max(
                sides.base.cost(under[function]) / before, sides.head.cost(under[function]) / after
            )
            if each * (after - before) / change >= 0.5:
                found.add(function)
    return found


def _with_callees_apart(sides: Sides, whole: Portion) -> list[Portion]:
    """The own functions that only one side calls, unless they only took the caller's work over."""
    rest = Portion(whole.function, Reason.COST)
    callees: dict[Function, Portion] = {}
    for stack, owner_at in whole.places.items():
        at = next((at for at in range(owner_at + 1, len(stack)) if stack[at].function.is_own), None)
        if at is None:
            rest.places[stack] = owner_at
            continue
        callee = stack[at].function
        reason = Reason.ADDED if callee in sides.head.functions else Reason.REMOVED
        callees.setdefault(callee, Portion(callee, reason, caller=whole.function)).places[stack] = (
            at
        )
    ranked = sorted(callees.values(), key=lambda each: sides.change(each.places))
    if ranked and (ranked[0].reason, ranked[-1].reason) == (Reason.REMOVED, Reason.ADDED):
        old, new = ranked.pop(0), ranked[-1]
        new.reason, new.replaced = Reason.REPLACED, old.function
        new.places |= old.places
    change = sides.change(whole.places)
    if not change or any(abs(sides.change(each.places) / change) > 1.5 for each in ranked):
        return [whole]
    return [rest, *ranked]
