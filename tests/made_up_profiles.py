"""Profiles and explanations that are written down, for tests that need exact ones."""

import math
from collections import Counter

from results_db.model.explanations import Explanation
from results_db.model.profiles import (
    Activity,
    Cost,
    Frame,
    Function,
    Launch,
    Launches,
    Shape,
    Stacks,
)
from results_db.model.records import Case, Machine, Quantity, new_run_id, now
from results_db.verdicts.comparisons.rows import direction_of
from results_db.verdicts.explaining.account import account_of
from results_db.verdicts.explaining.difference import Difference

CASE = Case("s", "k", "")


def function(name):
    """`np.x` is a library's Python function, `c.x` its native one, and any other the project's."""
    library, _, rest = name.partition(".")
    files = {"np": "numeric.py", "c": "libm.so"}
    return Function(rest, files[library]) if library in files else Function(name, "lib.py", True)


def stacks(costs, calls=(), cost=Cost.SAMPLES):
    """`costs` maps "outer inner:LINE" to a number, and `calls` maps "caller callee" to one."""

    def frame(word):
        name, _, line = word.partition(":")
        return Frame(function(name), int(line or 0))

    counted = Counter({tuple(map(frame, text.split())): n for text, n in costs.items()})
    edges = Counter({tuple(map(function, text.split())): n for text, n in dict(calls).items()})
    return Stacks(cost, [counted], edges, instructions=counted)


def difference(base, head, metric="time"):
    change = math.log(head / base)
    return Difference(Quantity(CASE, metric), direction_of(change, False), base, change, 0.002)


def account(base, head, sources=("", ""), ratio=None):
    """A sample is a microsecond."""
    before, after = (each.total().total() * 1e-6 for each in (base, head))
    readers = (lambda file: sources[0], lambda file: sources[1])
    return account_of(difference(before, before * ratio if ratio else after), base, head, readers)


def kernel(name, microseconds, block=256, grid=1000, registers=32):
    return (
        Activity.KERNEL,
        name,
        microseconds,
        Shape((grid, 1, 1), (block, 1, 1), registers, 0),
        None,
    )


def copy(way, microseconds, size):
    return Activity.COPY, f"copy, {way}", microseconds, None, size


WAIT = Activity.WAIT, "synchronisation", 1, None, None


def launches(*steps):
    call, at = [], 5e-6
    for activity, name, microseconds, shape, size in steps:
        call.append(Launch(activity, name, at, microseconds * 1e-6, shape, size))
        at += (microseconds + 2) * 1e-6
    return Launches([call] * 5)


def launch_account(base, head, before_us, after_us, metric="time"):
    measured = difference(before_us * 1e-6, after_us * 1e-6, metric)
    return account_of(measured, launches(*base), launches(*head), (str, str))


def explanation(found, base, head, case=CASE, values=(1e-3, 2e-3), profiler="py-spy", dirty=False):
    return Explanation(
        new_run_id(), now(), case, "time", Machine("m"), base, head, dirty,
        base_value=values[0], head_value=values[1], value_unit="s", profiler=profiler,
        **found._asdict(),
    )  # fmt: skip
