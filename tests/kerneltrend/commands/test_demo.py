import os
import statistics
from pathlib import Path

import pytest

from support import Sandbox


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """CI has run it already, with the command from a built wheel."""
    if folder := os.environ.get("KERNELTREND_DEMO"):
        outside, output = Path(folder), Path(folder, "output.txt").read_text()
    else:
        outside = tmp_path_factory.mktemp("demo")
        output = Sandbox(outside, repository=False)("demo").stdout
    return Sandbox(outside.resolve() / "kerneltrend-demo", repository=False), output


def test_the_demo_measures_a_history_that_really_changes(demo):
    project, output = demo
    hashes = project.git("rev-list", "--reverse", "HEAD").split()
    rows = project.rows()
    assert len(hashes) >= 20 and {row.commit for row in rows} == set(hashes)
    assert (project.root / "site/index.html").as_uri() in output

    def around(subject, kernel, metric="time"):
        at = hashes.index(project.git("log", "--format=%H", f"--grep={subject}"))
        own = [row for row in rows if (row.kernel, row.metric) == (kernel, metric)]
        return [
            [r for r in own if (hashes.index(r.commit) >= at) == after] for after in (False, True)
        ]

    def ratio(*what):
        before, after = (statistics.median(r.value for r in side) for side in around(*what))
        return after / before

    assert ratio("cancellation", "moving_average") > 2
    assert ratio("cancellation", "moving_average", "speedup_vs_numpy") < 0.5
    assert ratio("without bincount", "count_labels") > 2
    assert ratio("matrix product", "squared_distances") < 0.5
    assert [{r.status for r in side} for side in around("Save a pass", "softmax")] == [
        {"ok"},
        {"wrong"},
    ]


def test_the_demo_shows_its_planted_changes_found(demo):
    project, output = demo
    found = {(c["kernel"], c["kind"], c["verdict"], c["commit"]) for c in project.json("changes")}
    for subject, *change in [
        ("cancellation", "moving_average", "step", "regression"),
        ("without bincount", "count_labels", "step", "regression"),
        ("matrix product", "squared_distances", "step", "improvement"),
        ("Save a pass", "softmax", "failure", "regression"),
    ]:
        assert (*change, project.git("log", "--format=%H", f"--grep={subject}")) in found
    assert "$ kerneltrend bisect 'tinynum/softmax[" in output


def test_the_demo_never_overwrites_the_users_files(project):
    project.write("mine.txt", "mine")
    assert "not empty" in project("demo", ".", status=2).stderr
    assert (project.root / "mine.txt").read_text() == "mine"
