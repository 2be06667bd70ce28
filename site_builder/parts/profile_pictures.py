"""An explanation's pictures: a differential flame graph, or both sides' launches in time."""

from dataclasses import dataclass, field
from typing import NamedTuple

from results_db.model.explanations import Explanation, Flame
from results_db.model.profiles import Activity, Launch
from results_db.model.units import SECONDS
from results_db.verdicts.explaining.wording import amount, from_to

_STRENGTHS = (0.05, 0.2, 0.5)  # shares of the whole change, from which a frame's colour deepens
_NARROWEST = 0.002  # of the graph


@dataclass
class Frame:
    number: int
    flame: Flame
    width: float  # as a percentage of its caller's
    tone: str
    figures: str
    callees: list["Frame"] = field(default_factory=list)


class Bar(NamedTuple):
    launch: Launch
    left: float  # these two as percentages
    width: float
    tone: str
    figures: str


def flame_graph(explanation: Explanation, side: str) -> Frame | None:
    """With the widths of that side, "base" or "head"."""
    path: list[Frame] = []
    for number, flame in enumerate(explanation.flames):
        root, cost = explanation.flames[0], getattr(flame, side)
        del path[max(1, flame.depth) :]
        if path and (len(path) != flame.depth or cost <= _NARROWEST * getattr(root, side)):
            continue  # it is not drawn, or its caller is not
        whole = getattr(path[-1].flame, side) if path else cost
        share = abs(flame.head - flame.base) / (abs(root.head - root.base) or 1)
        strength = sum(share >= each for each in _STRENGTHS)
        tone = f"{'more' if flame.head > flame.base else 'less'}-{strength}" * bool(strength)
        figures = from_to(flame.base, flame.head, explanation.unit)
        frame = Frame(number, flame, min(100, 100 * cost / (whole or 1)), tone, figures)
        if path:
            path[-1].callees.append(frame)
        path.append(frame)
    return path[0] if path else None


def timelines(explanation: Explanation) -> tuple[str, list[list[Bar]]]:
    """The length of the common scale, and the bars of the base and of the head."""
    sides = (explanation.base_launches, explanation.head_launches)
    length = max((x.start + x.seconds for side in sides for x in side), default=0) or 1
    tones = {row.name: "more-3" if row.head > row.base else "less-3" for row in explanation.rows}
    return amount(length, SECONDS), [
        [
            Bar(
                each,
                100 * each.start / length,
                100 * each.seconds / length,
                "wait" if each.activity is Activity.WAIT else tones.get(each.name, ""),
                amount(each.seconds, SECONDS),
            )
            for each in side
        ]
        for side in sides
    ]
