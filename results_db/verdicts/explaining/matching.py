"""Which stored explanation speaks of a finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from results_db.model.explanations import Explanation, Outcome
from results_db.model.metrics import Direction, metric_named
from results_db.model.records import Case
from results_db.verdicts.changes.change import Change
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.judging import Verdicts
from results_db.verdicts.terms import ChangeVerdict, Kind


class Explanations:
    """`stored` has the oldest first."""

    def __init__(self, stored: Sequence[Explanation], verdicts: Verdicts) -> None:
        self._history = verdicts.trends.history
        self._by_case: dict[Case, list[Explanation]] = defaultdict(list)
        for each in stored:
            if not each.dirty and each.outcome is not Outcome.UNSURE:
                self._by_case[each.case].append(each)
        self._positions = {c.hash: at for at, c in enumerate(self._history.commits) if stored}
        self._steps: dict[int, list[Change]] = defaultdict(list)
        for change in verdicts.changes if stored else ():
            if change.kind is Kind.STEP and not change.is_minor:
                self._steps[id(change.series)].append(change)

    def of(self, finding: Finding) -> Explanation | None:
        """Of its lead and from its machine if there is one, and then the narrowest and newest."""
        found = [
            (
                (
                    change is finding.lead,
                    each.machine == change.series.machine,
                    each.metric == change.series.metric,
                    -len(span),
                    each.started,
                ),
                each,
            )
            for change in finding.changes
            if change.kind is not Kind.FAILURE
            for each, span in self._spanning(change)
        ]
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def _spanning(self, change: Change) -> Iterator[tuple[Explanation, range]]:
        """One whose commits include another step of the series would explain a mixture."""
        own = change.suspects
        others = [each.suspects for each in self._steps[id(change.series)] if each is not change]
        for each in self._by_case.get(change.series.case, ()):
            span = self._span(each, own)
            if not _overlap(span, own) or any(_overlap(span, other) for other in others):
                continue
            if each.outcome is Outcome.NO_DIFFERENCE:  # only the whole range could have shown it
                fits = span.start <= own.start and own.stop <= span.stop
                fits &= (each.metric, each.machine) == (change.series.metric, change.series.machine)
            else:
                higher = metric_named(each.metric, each.value_unit).better is Direction.HIGHER
                is_loss = (each.head_value > each.base_value) != higher
                fits = is_loss == (change.verdict is ChangeVerdict.REGRESSION)
            if fits:
                yield each, span

    def _span(self, explanation: Explanation, suspects: range) -> range:
        """The trunk's commits after its base, up to its head. A branch counts as its merge."""
        history = self._history
        base, head = (
            self._positions.get(x) for x in (explanation.base_commit, explanation.head_commit)
        )
        if base is None or head is None:
            return range(0)
        if max(base, head) < history.trunk_length:
            return range(base + 1, head + 1)
        for merge in suspects:
            for parent in history.commits[merge].parents[1:]:
                at = self._positions.get(parent, -1)
                while at >= history.trunk_length and at != head:
                    at = history.parent[at]
                if at == head and explanation.outcome is not Outcome.NO_DIFFERENCE:
                    return range(merge, merge + 1)
        return range(0)


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)
