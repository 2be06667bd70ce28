"""What there is to look into, and in which order."""

from collections.abc import Hashable
from dataclasses import dataclass

from results_db.verdicts.changes.change import Change, Ends
from results_db.verdicts.changes.remeasured import REFUTED, build_of, is_substantial
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.judging import Verdicts
from results_db.verdicts.terms import ChangeVerdict, Kind, State


@dataclass(frozen=True)
class Task:
    """One move or failure of the history. Trials may have parted it into several changes."""

    change: Change  # the most urgent of them
    parts: list[Change]
    finding: Finding

    @property
    def ends(self) -> Ends:
        assert self.change.ends is not None
        return self.change.ends

    @property
    def is_bisected(self) -> bool:
        """Whether its culprits are known, and leave no room for another."""
        if not all(each.bisected for each in self.parts):
            return False
        whole = abs(self.ends.size)
        return not is_substantial(whole * (1 - sum(each.share for each in self.parts)), whole)


def key_of(change: Change) -> Hashable:
    """It is the same before and after trials, and for changes that the same trials settle."""
    series, case = change.series, change.series.case
    if change.unbuilt:
        return build_of(case), series.machine, change.ends or change.position
    what = change.status if change.kind is Kind.FAILURE else series.metric
    return case, what, series.machine, change.ends or change.position


def tasks_in(verdicts: Verdicts) -> list[Task]:
    """Each finding's lead, then its other kernels, which may have another culprit, then the rest.

    A dismissed change is among them, since the wider look at it may not have been taken yet.
    """
    parts: dict[Hashable, list[Change]] = {}
    for change in verdicts.changes:
        parts.setdefault(key_of(change), []).append(change)
    turns: list[tuple[int, Change, Finding]] = []
    for finding in verdicts.findings:
        kernels: set[object] = set()
        for change in filter(_is_due, [finding.lead, *finding.changes]):
            kernel = change.series.case[:2]
            turns.append((2 if kernel in kernels else 1 if kernels else 0, change, finding))
            kernels.add(kernel)
    tasks: dict[Hashable, Task] = {}
    for _, change, finding in sorted(turns, key=lambda each: each[0]):
        tasks.setdefault(key_of(change), Task(change, parts[key_of(change)], finding))
    return list(tasks.values())


def _is_due(change: Change) -> bool:
    is_loss = change.verdict is ChangeVerdict.REGRESSION and not change.is_minor
    is_refuted = change.dismissal == REFUTED and change.state is State.UNCONFIRMED
    return bool(change.suspects) and (change.is_current or (is_loss and is_refuted))
