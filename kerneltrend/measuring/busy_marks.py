"""Marking the rounds that were measured while the machine was busy with other work."""

from collector.engine.rounds import CaseRounds
from collector.engine.selection import Request
from collector.observer import Observer
from collector.system.other_work import OtherWork
from results_db.model.names import format_pairs, parse_pairs
from results_db.model.records import Result
from results_db.model.units import involves_time

_LOOK_EVERY_S = 1.0  # a look reads the whole list of processes
_WARNING = "this machine is busy with other work, so times may read high; they are marked `busy`"


class BusyMarks:
    def __init__(self, request: Request, observer: Observer) -> None:
        is_affected = involves_time(request.metric.unit)
        self._others = OtherWork(request.shards > 1) if is_affected else None
        self._observer = observer
        self._rounds: list[tuple[CaseRounds, int]] = []  # since the last look
        self._was_busy = False

    def add(self, *measured: CaseRounds) -> list[CaseRounds]:
        """Each has had another round. Returns those that were marked now, earlier ones too."""
        self._rounds += [(each, len(each.rounds) - 1) for each in measured]
        is_busy = self._others.was_busy(_LOOK_EVERY_S) if self._others else False
        return [] if is_busy is None else self._settle(is_busy)

    def finish(self) -> list[CaseRounds]:
        """A last stretch that is too short to tell counts as the one before it."""
        is_busy = self._others.was_busy() if self._others and self._rounds else False
        return self._settle(self._was_busy if is_busy is None else is_busy)

    def _settle(self, is_busy: bool) -> list[CaseRounds]:
        marked, self._rounds, self._was_busy = self._rounds * is_busy, [], is_busy
        if marked:
            self._observer.warn(_WARNING)
        for each, at in marked:
            results = list(map(_marked, each.rounds[at].results))
            each.rounds[at] = each.rounds[at]._replace(results=results)
        return [each for each, _ in marked]


def _marked(result: Result) -> Result:
    if result.value is None or not involves_time(result.quantity.unit):
        return result
    facts = parse_pairs(result.telemetry or "") | {"busy": "true"}
    return result._replace(telemetry=format_pairs(facts))
