"""Where each finding stands after an investigation. It only retells the verdicts."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from kerneltrend.commands.investigate.tasks import key_of
from results_db.model.explanations import Explanation, Outcome
from results_db.model.records import Commit
from results_db.verdicts.changes.change import Change
from results_db.verdicts.changes.remeasured import REFUTED, SAME_IN_ONE_ENVIRONMENT
from results_db.verdicts.explaining.matching import Explanations
from results_db.verdicts.findings.grouping import Finding
from results_db.verdicts.judging import Verdicts


class Standing(StrEnum):
    CULPRIT = "culprit"
    NARROWED = "narrowed"  # to commits of which only the last can be measured
    DISMISSED = "dismissed"
    ENVIRONMENT = "environment"  # did it, and no commit
    LEFT = "left"


@dataclass
class Work:
    """What became of one task."""

    was_open: bool
    has_measured: bool = False
    left: str | None = None  # why it is not finished


class Investigated(NamedTuple):
    finding: Finding
    standing: Standing
    culprit: Commit | None  # on the trunk
    explanation: Explanation | None
    left: list[str]  # what is not done, and why


class Investigation(NamedTuple):
    verdicts: Verdicts
    findings: list[Investigated]
    has_measured: bool


def outcomes_of(
    verdicts: Verdicts, explanations: Sequence[Explanation], work: Mapping[Hashable, Work]
) -> Investigation:
    """The open findings, and those that this investigation has dismissed."""
    matching, commits = Explanations(explanations, verdicts), verdicts.trends.history.commits
    found = []
    for finding in verdicts.findings:
        own = [(each, work[key_of(each)]) for each in finding.changes if key_of(each) in work]
        is_news = finding.lead.dismissal == REFUTED and any(
            each.was_open or each.has_measured for _, each in own
        )
        if not (finding.is_current or is_news):
            continue
        lead, standing = finding.lead, _standing(finding.lead)
        explanation = matching.of(finding) if lead.bisected else None
        left = _left(lead, own)
        if lead.bisected and not explanation:
            head = commits[lead.position if lead.merged is None else lead.merged].hash
            cases = {each.series.case for each in finding.changes}
            tried = [x for x in explanations if x.head_commit == head and x.case in cases]
            unsure = (x.summary for x in tried[-1:] if x.outcome is Outcome.UNSURE)
            left += [f"it is not explained: {why}" for why in unsure]
        culprit = commits[lead.position] if standing is Standing.CULPRIT else None
        found.append(Investigated(finding, standing, culprit, explanation, left))
    return Investigation(verdicts, found, any(each.has_measured for each in work.values()))


def _standing(lead: Change) -> Standing:
    if lead.dismissal:
        return Standing.DISMISSED
    if lead.bisected:
        return Standing.CULPRIT if len(lead.suspects) == 1 else Standing.NARROWED
    # Without suspects, it happened between two runs of one commit.
    is_cleared = SAME_IN_ONE_ENVIRONMENT in lead.notes or not lead.suspects
    return Standing.ENVIRONMENT if is_cleared else Standing.LEFT


def _left(lead: Change, work: Sequence[tuple[Change, Work]]) -> list[str]:
    by_reason: dict[str, list[Change]] = {}
    for change, each in work:
        if each.left:
            by_reason.setdefault(each.left, []).append(change)
    return [
        reason
        if any(key_of(x) == key_of(lead) for x in own)
        else f"{len(own):,} more series: {reason}"
        for reason, own in by_reason.items()
    ]
