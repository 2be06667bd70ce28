"""Two profiles of stacks, made comparable: in one unit, and under the head's names."""

import statistics
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from results_db.model.profiles import Cost, Frame, Function, Stack, Stacks
from results_db.model.units import SECONDS
from results_db.verdicts.explaining.difference import Difference
from results_db.verdicts.explaining.sources import Source, is_edited, same_functions


@dataclass
class Side:
    profile: Stacks
    source: Source
    scale: float  # from the profile's cost to the rows' unit
    old_names: Mapping[Function, Function]  # as this side's source has them

    def __post_init__(self) -> None:
        self.costs = {stack: n * self.scale for stack, n in self.profile.total().items() if n > 0}
        self.total = sum(self.costs.values())
        self.functions = functions_of(self.profile)
        self.calls: Counter[Function] = Counter()
        for (_, callee), count in self.profile.calls.items():
            self.calls[callee] += count

    def cost(self, stacks: Collection[Stack]) -> float:
        return sum(self.costs.get(stack, 0) for stack in stacks)

    def share_variance(self, stacks: Collection[Stack]) -> float:
        """Of those stacks' share of the samples: by chance, or by how the stretches scatter."""
        if self.profile.cost is not Cost.SAMPLES:
            return 0
        parts = [(sum(x[stack] for stack in stacks), x.total()) for x in self.profile.stretches]
        hits, samples = map(sum, zip(*parts, strict=True))
        share = (hits + 1) / (samples + 2)
        scatter = statistics.variance([a / b for a, b in parts]) / len(parts) if parts[1:] else 0
        return float(max(share * (1 - share) / samples, scatter))

    def text_at(self, frame: Frame) -> str:
        return self.source.text_at(
            Frame(self.old_names.get(frame.function, frame.function), frame.line)
        )


class Sides:
    def __init__(
        self,
        profiles: tuple[Stacks, Stacks],
        readers: tuple[Callable[[str], str], Callable[[str], str]],
        difference: Difference,
    ) -> None:
        base, head = profiles
        self._sources = tuple(
            Source(read, {frame for stack in profile.total() for frame in stack})
            for read, profile in zip(readers, profiles, strict=True)
        )
        before, after = ({f for f in functions_of(each) if f.is_own} for each in profiles)
        self._renamed = same_functions(before - after, after - before, self._both_sources)
        self.difference, self.unit = difference, str(base.cost)
        scales = [1.0, 1.0]
        if base.cost is Cost.SAMPLES:  # a profile gives shares, and the measurement the whole
            self.unit = SECONDS
            scales = [
                difference.base / base.total().total(),
                difference.head / head.total().total(),
            ]
        old_names = {now: old for old, now in self._renamed.items()}
        self.base = Side(_renamed(base, self._renamed), self._sources[0], scales[0], old_names)
        self.head = Side(head, self._sources[1], scales[1], {})
        self.stacks = list(self.base.costs | self.head.costs)

    @property
    def _both_sources(self) -> tuple[Source, Source]:
        return self._sources[0], self._sources[1]

    @property
    def whole_change(self) -> float:
        return self.head.total - self.base.total

    def change(self, stacks: Collection[Stack]) -> float:
        return self.head.cost(stacks) - self.base.cost(stacks)

    def is_edited(self, function: Function) -> bool:
        old = self.base.old_names.get(function, function)
        return function.is_own and is_edited(
            old, function, self._both_sources, self._renamed.items()
        )

    def may_have_been_missed(self, function: Function) -> bool:
        """An edited function whose calls were not counted: one side's samples can miss it."""
        both = (self.base, self.head)
        return (
            self.head.profile.cost is Cost.SAMPLES
            and not any(side.calls[function] for side in both)
            and self.is_edited(function)
            and all(side.source.body(function) for side in both)
        )


def functions_of(profile: Stacks) -> set[Function]:
    seen = {frame.function for stack in profile.total() for frame in stack}
    return seen | {callee for _, callee in profile.calls}


def _renamed(profile: Stacks, names: Mapping[Function, Function]) -> Stacks:
    def each_of(costs: Counter[Stack]) -> Counter[Stack]:
        return Counter(
            {
                tuple(Frame(names.get(f, f), line) for f, line in stack): n
                for stack, n in costs.items()
            }
        )

    def call_of(caller: Function | None, callee: Function) -> tuple[Function | None, Function]:
        return caller and names.get(caller, caller), names.get(callee, callee)

    return replace(
        profile,
        stretches=list(map(each_of, profile.stretches)),
        instructions=each_of(profile.instructions),
        calls=Counter({call_of(*call): count for call, count in profile.calls.items()}),
        built_in_shares={call_of(*call): x for call, x in profile.built_in_shares.items()},
    )
