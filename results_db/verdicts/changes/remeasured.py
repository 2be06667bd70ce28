"""What measuring commits in turn has shown of a change. Such trials outweigh the history.

They confirm a change, narrow it, part it among several commits, or refute it. A trial on other
hardware can do all but the last, and a commit is named only by a trial against its own parent.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from results_db.model.history import History
from results_db.model.metrics import baseline_in
from results_db.model.names import parse_pairs
from results_db.model.records import ENVIRONMENT, Case, Machine, Status
from results_db.model.trends import UNBUILT, PairedTrial, Trends
from results_db.model.units import format_change
from results_db.stats.differences import FEWEST_TO_BLAME, SMALLEST, Estimate, from_pairs
from results_db.verdicts.changes.change import Change, Ends
from results_db.verdicts.terms import Cause, Kind, State

REFUTED = "a bisection did not reproduce it"
SAME_IN_ONE_ENVIRONMENT = "its ends agree in one environment, so no commit is to blame"
INTERMITTENT = "it fails only now and then, so no commit can be named"
_FEWEST_TO_REFUTE = 3  # rounds
_WORTH_KEEPING = math.log(1.1)  # however much more the history showed


class _Part(NamedTuple):
    """A range of commits that holds some of a change."""

    trial: PairedTrial
    size: float  # as a log, in the direction of the change
    share: float  # of the whole, as it was measured in turn


def is_same_hardware(one: Machine, other: Machine) -> bool:
    """Imported results may have only a name."""
    if one.processor and other.processor:
        return one.processor == other.processor
    return one.name == other.name


def build_of(case: Case) -> tuple[str, str | None]:
    """Its suite and environment, whose cases share a build."""
    return case.suite, parse_pairs(case.params).get(ENVIRONMENT)


def is_substantial(size: float, whole: float) -> bool:
    """Whether a part of a change is worth a culprit of its own. Both are logs."""
    return size > min(whole / 3, 2 * SMALLEST)


def shown_size(trial: PairedTrial, ends: Ends, smallest: float) -> float:
    """How far it moved in the change's direction, as a log; 0 unless that is beyond doubt."""
    is_too_short = len(trial.log_ratios) < (1 if trial.exact else FEWEST_TO_BLAME)
    if trial.status != Status.OK or is_too_short or trial.against_doubtful > trial.doubtful:
        return 0
    found = _estimate(trial)
    size = found.change * math.copysign(1, ends.size)
    return size if size > found.threshold(1, smallest) else 0


def reproduces(trial: PairedTrial, change: Change) -> bool:
    """Other hardware may feel a change less. Its own may have had a busy spell on top of it."""
    assert change.ends is not None
    ends, size = change.ends, abs(change.ends.size)
    if not is_same_hardware(trial.machine, change.series.machine):
        least = size / 3
    elif (trial.against, trial.at) == (ends.low, ends.high):
        least = min(size / 2, _WORTH_KEEPING)
    else:
        least = size / 2
    return shown_size(trial, ends, change.smallest) > least


def lacks(trial: PairedTrial, ends: Ends) -> bool:
    """Whether it surely holds less than half of the change."""
    is_too_short = len(trial.log_ratios) < (1 if trial.exact else _FEWEST_TO_REFUTE)
    if trial.status != Status.OK or is_too_short or trial.doubtful > trial.against_doubtful:
        return False
    found = _estimate(trial)
    return found.change * math.copysign(1, ends.size) + found.margin(0.1) < abs(ends.size) / 2


def remeasured_move(trends: Trends, move: Change, first: int, last: int) -> list[Change]:
    """A change for each range that holds a part of it. Its two levels span `first` to `last`."""
    series, ends = move.series, move.ends
    of_metric = [t for t in trends.trials.get(series.case, ()) if t.metric == series.metric]
    trials = [each for each in of_metric if first <= each.against < each.at <= last]
    if not trials or ends is None:
        return [move]
    agreeing = [t for t in trials if _spans(t, ends) and lacks(t, ends) and not reproduces(t, move)]
    refuting = _on_own_hardware(agreeing, move)
    parts = _parts(_on_own_hardware(trials, move) if refuting else trials, move)
    if not parts:
        cleared = frozenset(t.at for t in trials if _is_of_one_commit(t) and lacks(t, ends))
        return [_not_reproduced(replace(move, cleared=cleared), refuting, agreeing)]
    if move.ratio is None:  # there are no levels in between to tell
        parts = [max(parts, key=lambda part: part.share)]
    changes, total, done = [], sum(part.size for part in parts), 0.0
    for part in parts:
        own = _placed(move, part, bool(refuting))
        own = _confirmed(trends.history, own, part.trial, trials)
        if len(parts) > 1:
            own = _share_of(own, done / total, (done + part.size) / total)
            if part is not max(parts, key=lambda each: each.share):  # which keeps the finding's id
                own = replace(own, first_seen=(own.first_seen[0], part.trial.against))
        done += part.size
        inner = (t for t in of_metric if shown_size(t, ends, move.smallest) > part.size / 3)
        changes.append(_with_merged_culprit(trends.history, _with_size(own, part), inner))
    return changes


def remeasured_failure(trends: Trends, failure: Change) -> Change:
    """It stands as long as its newest failing commit has not been seen to work."""
    ends, case = failure.ends, failure.series.case
    if ends is None:
        return failure
    # Any of a suite's cases tells whether it builds.
    cases = (
        [c for c in trends.trials if build_of(c) == build_of(case)] if failure.unbuilt else [case]
    )
    known = [trial for each in cases for trial in trends.trials.get(each, ())]
    trials = [each for each in known if ends.low <= each.against < each.at <= ends.wide_high]
    way = UNBUILT if failure.unbuilt else failure.status
    failing = [each for each in trials if each.status == way]
    if any(each.log_ratios for each in failing):  # some rounds had passed
        return replace(failure, notes=(INTERMITTENT,))
    passing = [each for each in trials if each.status == Status.OK]
    if not failing and baseline_in(failure.series.metric, failure.series.unit):
        return failure  # a trial passes even if a baseline fails
    if not failing:
        newest = [t for t in passing if t.at == ends.wide_high]
        newest = [t for t in newest if len(t.log_ratios) >= _FEWEST_TO_REFUTE or t.exact]
        return _not_reproduced(failure, _on_own_hardware(newest, failure), newest)
    closest = min(failing, key=lambda each: (each.at, -each.against))
    if closest.at > ends.high and not is_same_hardware(closest.machine, failure.series.machine):
        return failure  # it may fail sooner on its own
    worked_until = max([closest.against, *(each.at for each in passing)])
    high = closest.at if worked_until >= ends.high else ends.high
    own = replace(failure, previous=closest.against, position=min(high, closest.at), share=1)
    inner = (each for each in known if each.status == way)
    return _with_merged_culprit(
        trends.history, _confirmed(trends.history, own, closest, trials), inner
    )


def _estimate(trial: PairedTrial) -> Estimate:
    found = from_pairs(trial.log_ratios, trial.exact)
    return found._replace(change=max(-Ends.LARGEST, min(Ends.LARGEST, found.change)))


def _spans(trial: PairedTrial, ends: Ends) -> bool:
    return trial.against <= ends.low and ends.high <= trial.at


def _is_of_one_commit(trial: PairedTrial) -> bool:
    return trial.at == trial.against + 1


def _on_own_hardware(trials: Iterable[PairedTrial], change: Change) -> list[PairedTrial]:
    return [each for each in trials if is_same_hardware(each.machine, change.series.machine)]


def _parts(trials: Sequence[PairedTrial], move: Change) -> list[_Part]:
    """The narrowest ranges that together account for it, oldest first."""
    ends = move.ends
    assert ends is not None
    sizes = [(trial, shown_size(trial, ends, move.smallest)) for trial in reversed(trials)]
    showing = sorted((x for x in sizes if x[1]), key=lambda x: x[0].at - x[0].against)
    inside = [x for x in showing if ends.low <= x[0].against and x[0].at <= ends.high]
    if any(reproduces(trial, move) for trial, _ in inside):  # else noise may have misplaced it
        showing = inside
    wholes = [x for x in showing if _spans(x[0], ends) and reproduces(x[0], move)]

    def whole_on(machine: Machine) -> float:
        alike = [x for x in wholes if is_same_hardware(x[0].machine, machine)] or wholes
        return alike[0][1] if alike else abs(ends.size)

    candidates = [_Part(trial, size, size / whole_on(trial.machine)) for trial, size in showing]
    candidates = [each for each in candidates if is_substantial(each.size, each.size / each.share)]
    for start in range(len(candidates)):
        parts: list[_Part] = []
        for each in candidates[start:]:
            if not any(_overlap(each.trial, other.trial) for other in parts):
                parts.append(each)
        named = sum(each.share for each in parts if _is_of_one_commit(each.trial))
        # Most of a gradual change lies in any large part of its range, which does not narrow it.
        is_range = move.kind is Kind.STEP or _spans(parts[0].trial, ends)
        if named > 1 / 3 or (is_range and sum(each.share for each in parts) > 2 / 3):
            return sorted(parts, key=lambda each: each.trial.at)
    return []


def _overlap(one: PairedTrial, other: PairedTrial) -> bool:
    return max(one.against, other.against) < min(one.at, other.at)


def _placed(move: Change, part: _Part, is_misplaced: bool) -> Change:
    assert move.ends is not None
    low, high = max(part.trial.against, move.ends.low), min(part.trial.at, move.ends.high)
    if is_misplaced or low >= high:
        low, high = part.trial.against, part.trial.at
    return replace(
        move,
        kind=Kind.STEP if _is_of_one_commit(part.trial) else move.kind,
        previous=low,
        position=high,
        state=State.OPEN,
        cause=Cause.CODE,
        environment=(),
        doubt=None,
        share=part.share,
    )


def _share_of(move: Change, start: float, end: float) -> Change:
    assert move.before is not None and move.ratio is not None
    before, after = (move.before * move.ratio**each for each in (start, end))
    sigmas = move.sigmas and move.sigmas * (end - start)
    return replace(move, before=before, after=after, sigmas=sigmas)


def _confirmed(
    history: History, change: Change, proof: PairedTrial, trials: Sequence[PairedTrial]
) -> Change:
    """It is bisected once no commit is left between its ends that could be measured."""
    between = set(range(proof.against + 1, proof.at))
    usable = (Status.OK, proof.status)
    is_bisected = between <= {each.at for each in trials if each.status not in usable}
    notes = []
    if not is_same_hardware(proof.machine, change.series.machine):
        notes.append(f"that was on other hardware: {_hardware([proof])}")
    if is_bisected and between:
        notes.append(f"none before {history.commits[proof.at].hash[:10]} could be measured")
    return replace(change, remeasured=True, bisected=is_bisected, notes=tuple(notes))


def _with_size(move: Change, part: _Part) -> Change:
    """The history's size is shown, so one that is far from it has to be said."""
    assert move.ends is not None
    if move.ratio is None or 2 / 3 < part.size / move.size < 3 / 2:
        return move
    size = format_change(math.exp(math.copysign(part.size, move.ends.size)))
    return replace(move, notes=(*move.notes, f"measured in turn, the change is {size}"))


def _with_merged_culprit(
    history: History, change: Change, showing: Iterable[PairedTrial]
) -> Change:
    """A guilty merge may have been followed into its branch."""
    parents = history.commits[change.position].parents
    if not change.bisected or len(change.suspects) > 1 or len(parents) < 2:
        return change
    side = range(history.trunk_length, len(history.commits))
    at = next((each for each in side if history.commits[each].hash == parents[1]), -1)
    guilty = {each.at for each in showing if history.parent[each.at] == each.against}
    while at in side and at not in guilty:
        at = history.parent[at]
    if at not in side:
        return change
    note = f"within the merge, {history.commits[at].hash[:10]} did it"
    return replace(change, merged=at, notes=(*change.notes, note))


def _not_reproduced(
    change: Change, refuting: Sequence[PairedTrial], agreeing: Sequence[PairedTrial]
) -> Change:
    if refuting and change.cause is Cause.ENVIRONMENT:
        return replace(change, notes=(SAME_IN_ONE_ENVIRONMENT,))
    if refuting:
        return replace(change, state=State.UNCONFIRMED, dismissal=REFUTED)
    if agreeing:
        note = f"it did not show on {_hardware(agreeing)}, but other hardware does not clear it"
        return replace(change, notes=(note,))
    return change


def _hardware(trials: Iterable[PairedTrial]) -> str:
    return " and ".join(sorted({each.machine.processor or each.machine.name for each in trials}))
