"""A doubtful value can show a loss, never a gain, and its reason is on every surface."""

import html

import pytest
from made_up_history import MadeUpHistory, doubtful, result

from support import levels

REASON = "it may remember"


def history(project, *stretches, versions=("v", "v")):
    """Each stretch is a level, a count, and `result` or `doubtful`."""
    made = MadeUpHistory(project)
    kinds = [kind for _, count, kind in stretches for _ in range(count)]
    made.hashes = made.branch("main", len(kinds))
    values = levels(*(each[:2] for each in stretches))
    for commit, value, kind in zip(made.hashes, values, kinds, strict=True):
        made.run(commit, [kind("k", value, version=versions[kind is doubtful]), result("other", 1)])
    return made


def moves(made):
    steps = [each for each in made.verdicts.changes if each.kind != "failure"]
    return [(c.verdict, c.previous, c.position, round(c.ratio, 1), c.state) for c in steps]


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_doubtful_gain_is_no_improvement_but_a_warning(project, count):
    made = history(project, (1, 20, result), (0.01, count, doubtful)).judge()
    (change,) = made.verdicts.changes
    assert (change.status, change.position, change.reason) == ("doubtful", 20, REASON)
    assert made.verdicts.health[:3] == ("warn", "1 case is now doubtful", "1 doubtful")


def test_it_does_not_fix_a_regression(project):
    made = history(project, (1, 20, result), (1.5, 10, result), (1, 10, doubtful)).judge()
    assert moves(made) == [("regression", 19, 20, 1.5, "open")]
    assert "its newest result is doubtful" in project("changes").stdout


@pytest.mark.parametrize("count", [1, 12])
def test_the_return_to_the_honest_level_is_no_regression(project, count):
    made = history(project, (1, 20, result), (0.01, 25, doubtful), (1, count, result)).judge()
    assert [(c.status, c.state, c.fixed) for c in made.verdicts.changes] == [
        ("doubtful", "fixed", 45)
    ]
    assert made.verdicts.health.level == "good"
    for base, verdict in ((10, "unchanged"), (30, "unsure")):
        rows = project.json("compare", made.hashes[base], made.hashes[-1], "-k", "s/k")["rows"]
        assert [row["verdict"] for row in rows] == [verdict]


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([(1, result), (0.01, doubtful), (1.5, result)], [("regression", 14, 30, 1.5, "open")]),
        ([(1, result), (0.5, doubtful), (0.5, result)], [("improvement", 14, 30, 0.5, "open")]),
        ([(1, result), (0.5, result), (0.5, doubtful)], [("improvement", 14, 15, 0.5, "open")]),
        ([(1, result), (1.5, doubtful), (1.5, result)], [("regression", 14, 15, 1.5, "open")]),
        ([(1, result), (1.5, doubtful), (1, result)], [("regression", 14, 15, 1.5, "fixed"), ("improvement", 29, 30, 0.7, "open")]),
        ([(1, doubtful), (0.5, doubtful), (0.7, doubtful)], [("regression", 29, 30, 1.4, "open")]),
        ([(0.01, doubtful), (1, result)], []),
    ],
)  # fmt: skip
def test_trusted_results_tell_where_the_level_stands(project, stretches, expected):
    made = history(project, *((level, 15, kind) for level, kind in stretches)).judge()
    assert sorted(moves(made)) == sorted(expected)


@pytest.mark.parametrize("first", [doubtful, result])
def test_a_case_that_never_passed_todays_checks_is_only_noted(project, first):
    """The first release's results have no benchmark version."""
    made = history(project, (1, 15, first), (1, 15, doubtful), versions=(None, "v")).build()
    health, (finding,) = made.verdicts.health, made.verdicts.findings
    assert (health.level, finding.is_current) == ("unknown", False) and REASON in health.caveats[0]

    page = html.unescape((project.root / f"site/findings/{finding.id}.html").read_text())
    project.write("kerneltrend.toml", page[page.index("[[accept]]") :].partition("</pre>")[0])
    project("build")
    assert "kernels: ok" in (project.root / "site/badge.svg").read_text()


def test_every_report_gives_the_reason_and_no_gain(project, tmp_path):
    made = history(project, (1, 20, result), (0.01, 3, doubtful)).build()
    ends = made.hashes[0], made.hashes[-1]
    answer = project.json("compare", *ends)
    assert answer["summary"] == "No regression: 1 unsure, 1 unchanged (1 of all these doubtful)"
    assert (answer["geometric_mean"], answer["rows"][0]["doubt"]) == (1, REASON)
    project.write(".git/verdict.json", project("compare", *ends, "--format", "json").stdout)
    comment = project("comment", ".git/verdict.json", "--print").stdout
    assert "times: +0.0%" in comment
    pages = ["index.html", "feed.xml", f"commits/{made.hashes[20]}.html"]
    for text in (
        comment,
        project("changes").stdout,
        project("compare", *ends).stdout,
        project("compare", *made.hashes[-2:], "--format", "markdown").stdout.partition("<details")[
            0
        ],
        *((project.root / "site" / name).read_text() for name in pages),
    ):
        assert REASON in text and "faster" not in text

    project("export", "-o", tmp_path / "all.csv")
    project("sync", tmp_path / "shared")
    for name, command in (
        ("a", ["import", tmp_path / "all.csv"]),
        ("b", ["sync", tmp_path / "shared"]),
    ):
        copy = project.clone(name)
        copy(*command)
        assert copy.json("changes") == project.json("changes")


def test_a_loss_that_only_a_busy_machine_shows_is_in_doubt(project):
    made = MadeUpHistory(project)
    for commit, value in zip(made.branch("main", 25), levels((1, 20), (2, 5)), strict=True):
        made.run(commit, [result("k", value, telemetry="busy=true" if value > 1.5 else None)])
    (finding,) = made.build().verdicts.findings
    assert finding.confidence == "low" and "busy with other work" in finding.lead.doubt
    assert "busy with other" in (project.root / f"site/findings/{finding.id}.html").read_text()
    assert "<dd>5 of 25</dd>" in (project.root / "site/machines.html").read_text()
