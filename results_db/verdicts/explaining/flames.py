"""The two sides' call trees as one, small enough to store."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from results_db.model.explanations import Flame
from results_db.model.profiles import Function
from results_db.verdicts.explaining.sides import Sides

_MOST_FLAMES, _DEEPEST = 250, 30
_NARROWEST = 0.004  # of a side
_LONGEST_NAME = 120


@dataclass
class _Node:
    function: Function
    costs: list[float] = field(default_factory=lambda: [0, 0])
    callees: dict[Function, "_Node"] = field(default_factory=dict)


def flames(sides: Sides) -> tuple[Flame, ...]:
    root = _Node(Function("all", ""))
    for at, side in enumerate((sides.base, sides.head)):
        for stack, cost in side.costs.items():
            node = root
            node.costs[at] += cost
            for function, _ in stack[:_DEEPEST]:
                node = node.callees.setdefault(function, _Node(function))
                node.costs[at] += cost

    def weight(node: _Node) -> float:
        """Never more than its caller's. What could hold a small change is kept even if narrow."""
        return max(node.costs) / min(
            max(root.costs), 10 * abs(sides.whole_change) or max(root.costs)
        )

    def walk(node: _Node, depth: int, least: float) -> Iterator[tuple[int, _Node]]:
        yield depth, node
        for callee in sorted(node.callees.values(), key=lambda each: -max(each.costs)):
            if weight(callee) > least:
                yield from walk(callee, depth + 1, least)

    weights = sorted((weight(node) for _, node in walk(root, 0, _NARROWEST)), reverse=True)
    return tuple(
        Flame(
            depth,
            node.function.name[:_LONGEST_NAME],
            float(f"{node.costs[0]:.5g}"),
            float(f"{node.costs[1]:.5g}"),
            node.function.is_own,
        )
        for depth, node in walk(root, 0, max([_NARROWEST, *weights[_MOST_FLAMES:]]))
    )
