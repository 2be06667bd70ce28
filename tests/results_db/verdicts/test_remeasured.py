"""What stored trials do to a finding, whoever made them."""

import pytest
from made_up_history import MadeUpHistory, result, trial

from results_db.model.records import Purpose
from results_db.verdicts.changes.remeasured import REFUTED, SAME_IN_ONE_ENVIRONMENT
from support import levels

WHOLE = range(41, 46)


def judged(project, trials, kernels="k", environment="", after=1.5):
    """Every fifth of 80 commits is measured, and the level steps between 40 and 45."""
    made = MadeUpHistory(project)
    hashes = made.branch("main", 80)
    for at, value in zip(range(0, 80, 5), levels((1, 9), (after, 7)), strict=True):
        own = value if isinstance(after, float) or at < 45 else "error"
        results = [result(kernel, own) for kernel in kernels]
        made.run(hashes[at], results, environment=environment * (at >= 45))
    for at, against, ratio, *options in trials:
        facts = {"kernel": "k"} | (options[0] if options else {})
        processor = facts.pop("processor", "cpu")
        results = [trial(against=hashes[against], ratio=ratio, **facts)]
        made.run(hashes[at], results, processor=processor, purpose=Purpose.BISECT)
    return made.judge().verdicts


FAR, SHORT = {"processor": "other"}, {"rounds": 2}


@pytest.mark.parametrize(
    ("trials", "suspects", "bisected"),
    [
        ([(45, 40, 1.5), (42, 40, 1.0, SHORT), (43, 40, 1.5, SHORT)], WHOLE, False),  # no proof yet
        ([(45, 40, 1.5), (43, 42, 1.5, {"rounds": 4})], WHOLE, False),
        ([(45, 40, 1.5), (43, 42, 1.05)], WHOLE, False),  # a small part of it
        ([(45, 40, 1.5), (43, 42, 1.5)], range(43, 44), True),
        ([(45, 40, 1.2, FAR), (43, 42, 1.2, FAR)], range(43, 44), True),
        ([(45, 40, 1.05, FAR), (43, 42, 1.05, FAR)], WHOLE, False),
        ([(45, 40, 1.0, FAR)], WHOLE, False),
        ([(45, 40, 1.0, SHORT)], WHOLE, False),
        (
            [(45, 40, 1.5), (44, 41, 1.5), (42, 40, "error"), (43, 40, "skipped")],
            range(42, 45),
            True,
        ),
    ],
)
def test_only_a_proof_names_a_commit(project, trials, suspects, bisected):
    (change,) = judged(project, trials).changes
    assert (change.suspects, change.bisected, change.is_current) == (suspects, bisected, True)
    assert (change.bisect is None) == bisected


def test_its_own_hardware_has_the_last_word(project):
    (change,) = judged(project, [(45, 40, 1.0), (43, 42, 1.5, FAR)]).changes
    assert change.dismissal == REFUTED


def test_a_real_loss_under_a_busy_spell_is_kept_with_its_own_size(project):
    (change,) = judged(project, [(45, 40, 1.15), (43, 42, 1.15)], after=2.0).changes
    assert change.position == 43 and change.notes == ("measured in turn, the change is +15.0%",)


def test_a_kernel_that_the_culprit_did_not_slow_leaves_its_finding(project):
    trials = [(43, 42, 1.5), (43, 42, 1.0, {"kernel": "o"})]
    findings = judged(project, trials, kernels="ko").findings
    named = {"".join(sorted(c.series.case.kernel for c in f.changes)): f.suspects for f in findings}
    assert named == {"k": range(43, 44), "o": WHOLE}


@pytest.mark.parametrize("ratio", [1.0, 1.5])
def test_trials_tell_the_code_from_an_upgrade(project, ratio):
    trials = [(45, 40, ratio), (43, 42, ratio)]
    (change,) = judged(project, trials, environment="numpy=2").changes
    expected = ("code", ()) if ratio > 1 else ("environment", (SAME_IN_ONE_ENVIRONMENT,))
    assert (change.cause, change.notes, change.is_current) == (*expected, True)


@pytest.mark.parametrize(
    ("trials", "suspects", "dismissal"),
    [
        ([(45, 40, "error", FAR), (43, 42, "error", FAR)], range(43, 44), None),
        ([(45, 40, 1.0), (75, 40, 1.0)], WHOLE, REFUTED),
        ([(45, 40, 1.0)], WHOLE, None),  # the newer commits may still fail
        ([(75, 40, 1.0, FAR)], WHOLE, None),
        ([(48, 47, "error")], range(48, 49), None),
        ([(45, 40, 1.0), (75, 40, "error"), (48, 47, "error")], range(48, 49), None),
    ],
)
def test_a_failure_is_narrowed_or_dismissed(project, trials, suspects, dismissal):
    (change,) = judged(project, trials, after=1).changes
    assert (change.suspects, change.dismissal) == (suspects, dismissal)
