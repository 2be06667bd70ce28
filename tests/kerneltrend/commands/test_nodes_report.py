import re

import pytest

from support import sample

EARLY = """iters: 3, M=N=K=128
rank: 0, total_time=1
num_ranks: 4
gather: 0 (a-1.site): 1: breakdown: 0.5 0.5 0.5
gather: 1 (b): 2e0: breakdown: 0.9 0.9 0.9
gather: 2 (a-1.site): 1.01: breakdown: 0.5 0.5 0.5
gather: 3 (b): 2.02: breakdown: 0.9 0.9 0.9
"""
LATER = """[level2 double ] (M=707, N=707) rank: 0, total_time=0.01
num_ranks: 2

level3_double
gather: 0 (a): 3: breakdown: 1 1.001 0.999 77
gather: 1 (b): 3: breakdown: 0.8 0.8 1.4 77

level1_complex
gather: 0 (a): 6: breakdown: 2 2 2
gather: 1 (b): 3: breakdown: 1 1 1

gather: 2 (c): 99: breakdown: 33 33 33
NodeInfo: a 0 0
"""


def report(project, *arguments):
    return project.json("nodes", "report", *arguments)


def test_the_real_small_log_gives_upstreams_answers(project):
    folder = sample("slow-node-detector/logs")
    options = ["--method", "mean", "--sensors", folder / "sensors.log", "--threshold", "0.05"]
    found = report(project, folder / "slownode.log", *options, "--sockets-per-node", 1)
    assert (found["slow_ranks"], found["slow_nodes"]) == ([1, 2, 4, 6, 7, 9, 10, 11], [])
    assert found["reference"] == pytest.approx(4.8838775)
    assert sorted(each["core"] for each in found["hot_cores"]) == [16, 17, 18]


def test_the_real_large_log_gives_upstreams_answers(project):
    log = sample("slow-node-detector/logs_1920_ranks/slownode.log")
    listed = sample("slow-node-detector/SOURCE.md").read_text().split("73 slow ranks:")[1]
    found = {
        m: report(project, log, "--method", m, "--num-nodes", 36)
        for m in ("mean", "cluster", "robust")
    }
    for each in found.values():
        assert each["slow_nodes"] == ["node442", "node446"]
        assert each["exclude"] == ["node257", "node378", "node442", "node446"]
    assert found["cluster"]["slow_ranks"] == [
        int(n) for n in re.findall(r"\d+", listed.split(".")[0])
    ]
    assert found["cluster"]["limit"] == pytest.approx(89.478, abs=1e-3)
    counts = {n["node"]: n["slow_ranks"] for n in found["mean"]["nodes"] if n["slow_ranks"]}
    assert counts == {"node446": 34, "node442": 24, "node257": 22}


@pytest.mark.parametrize(
    "saved",
    [
        EARLY.encode(),
        EARLY.replace("gather", "\x1b[32mgather\x1b[0m").encode(),
        EARLY.replace("\n", "\r\n").encode("utf-16"),
        EARLY.replace("\n", "\r").encode("utf-8-sig"),
        re.sub("(?m)^(?=.)", "[1,0]<stdout>:", EARLY).encode(),
    ],
)
def test_the_early_layout_gives_a_hostfile_and_an_exclude_list(project, saved):
    log = project.write("log", saved)
    found = report(project, log, "--hostfile", "out/hosts", "--exclude-file", "out/bad")
    assert (found["slow_ranks"], found["slow_nodes"], found["slow_iterations"]) == (
        [1, 3],
        ["b"],
        [],
    )
    assert [(project.root / "out" / n).read_text() for n in ("hosts", "bad")] == [
        "a-1.site\n",
        "b\n",
    ]


def test_the_table_and_the_options(project):
    log = project.write("log", EARLY)
    printed = project("nodes", "report", log, "--num-nodes", 2).stdout
    assert "1 slow node and 2 slow ranks." in printed and "--exclude=b\n" in printed
    assert "Only 1 of the 2 nodes wanted" in printed
    assert report(project, log, "--ranks-per-node", 6)["slow_nodes"] == []
    assert report(project, log, "--threshold", 150)["slow_ranks"] == []
    for spelling, fraction in (("5", 0.05), ("0.05", 0.05), ("0.5%", 0.005)):
        assert report(project, log, "--threshold", spelling)["threshold"] == fraction
    assert "would replace" in project("nodes", "report", log, "--hostfile", log, status=2).stderr


def test_the_later_layout_has_sections_and_a_stray_last_value(project):
    log = project.write("log", LATER)
    found = report(project, log, "--method", "mean")
    assert found["slow_ranks"] == [] and "outside any section" in found["notes"][0]
    assert found["slow_iterations"] == [
        {"rank": 1, "node": "b", "iteration": 2, "seconds": 1.4, "ratio": pytest.approx(1.4)}
    ]
    assert report(project, log, "--benchmark", "level1", "--datatype", "complex")["slow_nodes"] == [
        "a"
    ]
    error = project("nodes", "report", log, "--benchmark", "dpotrf", status=2).stderr
    assert "has no dpotrf double, only level3 double, level1 complex" in error


@pytest.mark.parametrize(
    "text",
    [
        "Node: a-1.site\nSocket id 0, Core 0: 50 C\nSocket id 0, Core 8: 70 C\nNode: b\nSocket id 0, Core 0: 90°C\n",
        "Node a-1.site, Socket 0, Core 0: 50 C, -1 KHz\nNode a-1.site, Socket 0, Core 8: 70.0°C, 1200000KHz\nNode b, Socket 0, Core 0: 90 C, 1 KHz\n",
    ],
)
def test_both_sensor_layouts_keep_every_node(project, text):
    sensors = project.write("sensors", text.encode("cp1252"))
    [hot] = report(project, project.write("log", EARLY), "--sensors", sensors)["hot_cores"]
    assert (hot["node"], hot["core"], hot["celsius"], hot["socket_mean"]) == ("a-1.site", 8, 70, 60)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EARLY + "gather: 4 (b): 2.", "log, line 8: it is not `gather:"),
        (EARLY.replace("1.01", "nan"), "log, line 6: the total, nan, is not a time"),
        (EARLY.replace("0.9 0.9 0.9", "0.9 x"), "log, line 5: "),
        (EARLY.replace("(b)", "(b slots=9)"), "log, line 5: "),
        (EARLY * 2, "line 11: rank 0 was on line 4 already"),
        ("", "no `gather:` line"),
    ],
)
def test_a_bad_log_is_refused_with_the_place(project, text, message):
    assert message in project("nodes", "report", project.write("log", text), status=2).stderr


def test_a_log_that_lacks_ranks_says_so(project):
    log = project.write("log", EARLY.replace("num_ranks: 4", "num_ranks: 6"))
    assert "lacks 2 of its 6 ranks" in report(project, log)["notes"][0]
