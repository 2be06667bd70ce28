"""The dimensions at which a call does a given number of floating-point operations."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from collector.suites import operation_counts
from collector.suites.operation_counts import Counts


class Sizing(NamedTuple):
    names: str
    operations: Callable[..., Counts]


SIZINGS = {
    "dot": Sizing("n", lambda n: (n, n - 1)),
    "ger": Sizing("mn", lambda m, n: (m * n, m * n)),
    "gemm": Sizing("mnk", lambda m, n, k: (m * n * k, m * n * k)),
    "potrf": Sizing("n", lambda n: operation_counts.potrf(n, n)),
}


def flops_of(kernel: str, dimensions: Mapping[str, int], is_complex: bool) -> int:
    names, operations = SIZINGS[kernel]
    return operation_counts.flops(operations(*(dimensions[name] for name in names)), is_complex)


def dimensions_for(kernel: str, target: int, is_complex: bool) -> dict[str, int]:
    """As near square as can be, with the last dimension taking up the difference."""
    names = SIZINGS[kernel].names

    def nearest(dimensions_at: Callable[[int], dict[str, int]]) -> dict[str, int]:
        def work(size: int) -> int:
            return flops_of(kernel, dimensions_at(size), is_complex)

        above = 1 + bisect_left(range(1, target + 1), target, key=work)
        return dimensions_at(min((max(1, above - 1), above), key=lambda s: abs(work(s) - target)))

    square = nearest(lambda size: dict.fromkeys(names, size))
    return nearest(lambda size: square | {names[-1]: size})


def read_flops(text: str) -> int:
    with suppress(ValueError):
        if 1 <= (target := float(text)) <= 1e15:
            return round(target)
    raise ValueError("must be a number from 1 to 1e15, such as 1e9")
