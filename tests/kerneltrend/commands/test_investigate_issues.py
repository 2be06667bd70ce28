"""`investigate --issues`, against the stand-in for GitHub's API."""

import re

import pytest
from made_up_history import MadeUpHistory, result, trial

from results_db.model.explanations import Explanation, Outcome, Row
from results_db.model.records import Case, Machine, Purpose, now
from results_db.store.explanations import add_explanation
from stand_ins.github_api import BOT, PERSONAL_TOKEN, READ_ONLY_TOKEN
from support import levels

KERNEL = "@octocat #1 <b>`k"


@pytest.fixture
def made(project, api):
    """Commit 12 has been bisected and explained, and 19 is the last that was measured."""
    made = MadeUpHistory(project)
    made.hashes = hashes = made.branch("main", 12)
    project.git("reset", "--hard")
    hashes.append(project.commit("Thanks @everyone, fixes #2"))
    hashes += made.branch("main", 17, fork=hashes[-1])
    for commit, value in zip(hashes, levels((1, 12), (1.5, 8)), strict=False):
        made.run(commit, [result(KERNEL, value)])
    made.run(hashes[12], [trial(KERNEL, hashes[11], 1.5)], purpose=Purpose.BISECT)
    made.judge()
    why = Explanation(
        "1", now(), Case("s", KERNEL, ""), "time", Machine("m", "cpu"), hashes[11], hashes[12],
        False, Outcome.EXPLAINED, "`@dear` takes longer.", 1, 1.5, "s", "py-spy", "s",
        (Row("@dear", 0.1, 0.6, 1),),
    )  # fmt: skip
    add_explanation(project.store, why)
    project.variables |= api.variables()
    return made


def keep(project, status=0):
    return project("investigate", "--issues", status=status).stderr


def test_a_culprit_gets_one_issue_which_closes_when_it_is_fixed(project, api, made):
    stranger = {"login": "stranger", "type": "User"}
    forged = api.add_issue(stranger, "Mine", f"<!-- kerneltrend culprit {made.hashes[12]} -->")
    api.interruptions.append(("POST", 502, {"message": "Bad Gateway"}, {}, True))
    keep(project)
    (issue,) = api.issues[1:]
    assert re.fullmatch(
        rf"s/_octocat _1 _b__k is [\d.]+% slower since {made.hashes[12][:10]}", issue["title"]
    )
    (page,) = (each["page"] for each in project.json("changes"))
    assert f"(https://acme.github.io/fastlib/{page})" in issue["body"]
    assert "`@dear` takes longer" in issue["body"] and "Thanks @everyone" in issue["body"]
    assert not re.search("[@#]", re.sub(r"(`+).+?\1", "", issue["body"]))

    for _ in range(120):
        api.add_issue(BOT, "Another bot's", "", ["kerneltrend"])
    project.variables["GITHUB_TOKEN"] = PERSONAL_TOKEN
    assert keep(project) == "" and len(api.issues) == 122

    for commit, value in zip(made.hashes[20:], levels((1, 10)), strict=True):
        made.run(commit, [result(KERNEL, value)])
    made.judge()
    assert keep(project) == f"Closed {issue['html_url']}\n"
    assert (issue["state"], issue["state_reason"], forged["state"]) == (
        "closed",
        "completed",
        "open",
    )
    assert f"undone by [`{made.hashes[20][:10]}`]" in issue["body"]
    issue["state"] = "open"  # by a person
    assert keep(project) == ""


def test_accepting_closes_it_and_what_a_person_closed_stays_closed(project, api, made):
    keep(project)
    (issue,) = api.issues
    project.write(
        "kerneltrend.toml", f'[[accept]]\ncommit = "{made.hashes[12]}"\nreason = "@boss said"'
    )
    keep(project)
    assert (issue["state"], issue["state_reason"]) == ("closed", "not_planned")
    assert "accepted: `@boss said`" in issue["body"]
    project.write("kerneltrend.toml", "")
    assert "Reopened" in keep(project) and "accepted:" not in issue["body"]
    issue |= {"state": "closed", "labels": []}
    assert keep(project) == "" and len(api.issues) == 1


def test_a_store_that_knows_nothing_of_a_culprit_leaves_its_issue_open(project, api, made):
    marker = f"<!-- kerneltrend culprit {made.hashes[5]} -->"
    other = api.add_issue(BOT, "Older", marker)
    keep(project)
    assert (other["state"], other["body"]) == ("open", marker)


def test_a_token_that_is_missing_or_too_weak_is_named(project, api, made):
    project.variables["GITHUB_TOKEN"] = READ_ONLY_TOKEN
    assert "`issues: write`" in keep(project, status=3)
    project.variables["GITHUB_TOKEN"] = ""
    assert "set GITHUB_TOKEN" in keep(project, status=2)
