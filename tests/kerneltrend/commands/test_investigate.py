"""The program here prints its own figures, so that no test depends on a clock."""

import os
import subprocess
from collections import Counter

import pytest
from made_up_history import trial

from collector.system.host import cpu_model
from results_db.model.batch import Batch
from results_db.model.records import Machine, Purpose, Run
from results_db.store.writing import add_batches
from results_db.verdicts.changes.remeasured import REFUTED
from support import HEADER, Sandbox

CONFIG = """
[suites.own]
build = "sh build.sh"
command = "sh program.sh {k}"
params = { k = ["a", "b"] }
unit = "us"
"""


class Story:
    """Commit i prints `a(i)` or `b(i)` for its two cases, and every fourth commit is measured."""

    def __init__(self, project, a, b=lambda at: 1000, broken=(), count=33):
        self.project, self.log = project, project.root.parent / "log"
        self._figures, self._broken = {"a": a, "b": b}, broken
        project.write("kerneltrend.toml", CONFIG)
        project.commit()
        stream = "".join(self._commit(at) for at in range(count))
        stream = stream.replace("\nE\n", "\nE\nfrom refs/heads/main^0\n", 1)
        subprocess.run(
            ["git", "fast-import", "--quiet"], input=stream, text=True, cwd=project.root, check=True
        )
        project.git("reset", "--hard")
        self.hashes = project.git("rev-list", "--reverse", "main").split()[1:]
        self.log.touch()

    def _commit(self, at):
        files = {
            "build.sh": f"echo build {at} >> '{self.log}'; {'false' if at in self._broken else ':'}",
            "program.sh": f"echo run {at} >> '{self.log}'\n"
            + "".join(f"[ $1 = {k} ] && {{ {self._line(k, at)}; exit; }}\n" for k in "ab"),
        }
        return (
            f"commit refs/heads/main\ncommitter A <a@b.invalid> {1_700_000_000 + at} +0000\n"
            f"data <<E\nChange {at}\nE\n"
            + "".join(f"M 644 inline {name}\ndata <<F\n{text}\nF\n" for name, text in files.items())
        )

    def _line(self, k, at):
        figure = self._figures[k](at)
        return figure if isinstance(figure, str) else f"echo {figure}"

    def seen(self, processor=None, **otherwise):
        """Import what a run would have stored, or else the figures given."""
        rows, machine = [], f'm,"{cpu_model() if processor is None else processor}"'
        for k, figures in (self._figures | otherwise).items():
            for at in range(0, len(self.hashes), 4):
                value = figures(at)
                cells = (
                    ",us,error" if isinstance(value, str) else f"{value * (1 + at % 3 / 500)},us,ok"
                )
                rows.append(
                    f"{self.hashes[at]},{machine},own,own,backend=cpu;k={k};threads=1,{cells}"
                )
        header = HEADER.replace("machine", "machine,processor") + ",status"
        self.project.import_rows(rows, header)
        return self

    def investigate(self, *options, machine="m"):
        self.log.write_text("")
        return self.project.json("investigate", "--machine", machine, *options)["findings"]

    def logged(self, word):
        lines = (line.split() for line in self.log.read_text().splitlines())
        return Counter(int(at) for first, at in lines if first == word)

    def blamed(self):
        """By `changes`: each case with its suspects."""
        changes = [c for c in self.project.json("changes") if not c["dismissal"]]
        return sorted((c["params"]["k"], *map(self.hashes.index, c["suspects"])) for c in changes)


@pytest.fixture(autouse=True)
def no_profiler(project, tmp_path):
    """callgrind would take most of each test's time."""
    Sandbox(tmp_path / "bin", repository=False).write("valgrind", "#!/bin/sh\nexit 1").chmod(0o755)
    project.variables["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"


def store_trials(project, hashes, trials, machine):
    runs = [
        (
            Run(hashes[at], machine, purpose=Purpose.BISECT),
            [trial("own", hashes[against], ratio, "backend=cpu;k=a;threads=1", suite="own")],
        )
        for at, against, ratio in trials
    ]
    add_batches(project.store, [Batch.of(runs)])


def step(at, before=1000, after=1400):
    return lambda commit: before if commit < at else after


def test_it_names_the_culprit_everywhere_and_a_fresh_clone_repeats_nothing(project, origin):
    story = Story(project, step(18), step(18, after=1200))
    project("run", "--commits", "main", "--every", 4, "--rounds", 1, "--machine", "ci")
    (before,) = {each["finding"] for each in project.json("changes")}
    story.log.write_text("")
    (found,) = project.json("investigate")["findings"]
    assert (found["outcome"], found["culprit"]) == ("culprit", story.hashes[18])
    assert story.logged("build") == {17: 1, 18: 1}  # the ends are built, and both cases share these
    assert "not explained" in found["left"][0]
    assert {row.machine for row in project.rows()} == {"ci"}
    for change in project.json("changes"):
        assert (change["commit"], change["finding"]) == (story.hashes[18], before)
        assert (change["bisected"], change["bisect"]) == (True, None)
    project("build")
    page = (project.root / "site" / found["page"]).read_text()
    assert "kerneltrend bisect" not in page and "kerneltrend explain" in page

    project.git("push", "-q", "origin", "main")
    project("sync")
    runner = origin.clone("runner")
    runner("sync")
    story.log.write_text("")
    printed = runner("investigate").stdout
    assert f"culprit     40.0% slower  {story.hashes[18][:10]}  Change 18" in printed
    assert "Nothing new was measured" in printed and not story.log.read_text()


def test_two_culprits_in_one_range_each_get_their_share(project):
    story = Story(
        project, lambda at: step(17, 1000, 1300)(at) * step(19, 10, 12)(at) // 10, step(20)
    )
    assert {each["outcome"] for each in story.seen().investigate()} == {"culprit"}
    assert story.blamed() == [("a", 17), ("a", 19), ("b", 20)]
    ratios = {story.hashes.index(c["commit"]): c["ratio"] for c in project.json("changes")}
    assert ratios == pytest.approx({17: 1.3, 19: 1.2, 20: 1.4}, abs=0.01)
    rows = project.json("compare", *story.hashes[18:20], "-k", "k=a")["rows"]
    assert (rows[0]["verdict"], rows[0]["ratio"]) == ("slower", pytest.approx(1.2, abs=0.01))


def test_a_false_step_is_dismissed_and_one_that_a_busy_spell_moved_is_found(project):
    story = Story(project, lambda at: 1000, step(22)).seen(a=step(18), b=step(18))
    outcomes = {each["params"]["k"]: each["outcome"] for each in story.investigate()}
    assert outcomes == {"a": "dismissed", "b": "culprit"} and story.blamed() == [("b", 22)]
    assert REFUTED in [each["dismissal"] for each in project.json("changes")]
    assert [each["outcome"] for each in story.investigate()] == ["culprit"]
    assert not story.log.read_text()


def test_other_hardware_can_name_a_culprit_and_cannot_dismiss(project):
    story = Story(project, step(10)).seen("Other CPU", b=step(22))
    by_case = {each["params"]["k"]: each for each in story.investigate()}
    assert (
        by_case["a"]["culprit"] == story.hashes[10] and "other hardware" in by_case["a"]["notes"][0]
    )
    assert by_case["b"]["outcome"] == "left" and "does not clear it" in by_case["b"]["notes"][0]
    assert story.blamed() == [("a", 10), ("b", 21, 22, 23, 24)]
    story.investigate()
    assert not story.log.read_text()
    project("build")
    assert "other hardware" in (project.root / "site" / by_case["b"]["page"]).read_text()


def test_commits_that_do_not_build_stay_suspects_and_are_tried_once(project):
    story = Story(project, step(18), step(18), broken=[17, 18]).seen()
    (found,) = story.investigate()
    assert (found["outcome"], found["culprit"]) == ("narrowed", None)
    assert story.blamed() == [("a", 17, 18, 19), ("b", 17, 18, 19)]
    assert set(story.logged("build").values()) == {1}
    story.investigate()
    assert not story.log.read_text()


def test_a_gradual_change_blames_nobody(project):
    story = Story(project, lambda at: round(1000 * 1.04 ** min(max(at - 16, 0), 4))).seen()
    (found,) = story.investigate()
    assert found["outcome"] == "left" and "gradual" in found["left"][0]
    assert story.blamed() == [("a", 17, 18, 19, 20)]


def test_a_failure_is_bisected_and_one_that_is_gone_is_dismissed(project):
    story = Story(project, step(18, after="false")).seen("", b=step(30, after="false"))
    outcomes = {each["params"]["k"]: each["outcome"] for each in story.investigate()}
    assert outcomes == {"a": "culprit", "b": "dismissed"} and story.blamed() == [("a", 18)]
    story.investigate()
    assert not story.log.read_text()
    project("build")


def test_a_case_that_fails_now_and_then_gets_no_culprit(project, tmp_path):
    flag = tmp_path / "flag"
    every_fifth_call = f"echo >> '{flag}'; [ $(($(wc -l < '{flag}') % 5)) != 0 ] && echo 1000"
    story = Story(project, step(18, after=every_fifth_call)).seen()
    (found,) = story.investigate()
    assert found["outcome"] == "left" and "now and then" in found["left"][0]
    assert story.blamed() == [("a", 17, 18, 19, 20)]


def test_a_search_goes_on_on_other_hardware(project):
    story = Story(project, step(19)).seen()
    store_trials(project, story.hashes, [(20, 16, 1.4), (18, 16, 1.0)], Machine("far", "Other CPU"))
    assert story.investigate()[0]["culprit"] == story.hashes[19]
    trials = [
        row for row in project.rows() if row.machine == "m" and "against" in str(row.telemetry)
    ]
    assert sorted(story.hashes.index(row.commit) for row in trials) == [19, 19, 20]


def test_a_python_kernels_culprit_is_found_within_a_merge_and_explained(project):
    project.write("kerneltrend.toml", 'rounds = 2\nbudget = 0.02\nsuites.bench.path = "bench.py"')
    project.suite("import library\nkt.kernel(name='k')(lambda ctx: kt.Work(run=library.work))")
    library = "def dear(): sum(range({}))\ndef work(): dear()"
    project.write("library.py", library.format(1000))
    project.commit()
    project.git("checkout", "-qb", "feature")
    project.write("library.py", library.format(30_000))
    inner = project.commit()
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "feature")
    project("run", "--commits", "main")
    (found,) = project.json("investigate")["findings"]
    assert found["culprit"] == project.git("rev-parse", "main") and inner[:10] in found["notes"][0]
    why = found["explanation"]
    assert (why["head_commit"], why["rows"][0]["name"]) == (inner, "dear")
    assert "Nothing new was measured" in project("investigate").stdout


def test_the_commit_that_broke_the_build_is_named(project):
    story = Story(project, lambda at: 1000, broken=range(6, 9), count=9)
    project("run", "--commits", "main", "--every", 4, "--rounds", 1, status=1)
    (found,) = project.json("investigate")["findings"]
    assert found["culprit"] == story.hashes[6] and story.blamed() == [("a", 6), ("b", 6)]


def test_short_calls_add_up_to_one_long_one(project):
    story = Story(project, step(19)).seen()
    (found,) = story.investigate("--time-limit", 0.001)
    assert found["outcome"] == "left" and "time ran out" in found["left"][0]
    assert story.blamed() == [("a", 17, 18, 19, 20)]
    first = story.logged("run")
    story.investigate("--time-limit", 0.001)
    assert story.logged("run") == first and set(first) == {16, 20}  # a round each time
    assert story.investigate()[0]["culprit"] == story.hashes[19]
    assert story.logged("run")[20] == 3 * first[20]  # of the five that the ends need


def test_it_says_what_it_cannot_measure(project):
    story = Story(project, step(18), step(0, after="false")).seen()
    project.import_history(story.hashes, {"imported": [1 + (at > 9) for at in range(33)]})
    project.import_history([f"{at:040x}" for at in range(1, 3)], {"elsewhere": [1, 1]})
    project.write("kerneltrend.toml", CONFIG.replace("sh build.sh", "false"))
    left = {(x["kernel"], x["params"].get("k")): x["left"] for x in story.investigate()}
    assert "has no suite 's'" in left["imported", None][0]
    assert "the build failed" in left["own", "a"][0]
    assert left["own", "b"] == ["no earlier run shows it working"]
    project.write("kerneltrend.toml", CONFIG)  # once that is mended, it gets on
    assert story.hashes[18] in [each["culprit"] for each in story.investigate()]
