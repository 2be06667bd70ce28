"""What other tools' files say that must not be taken at its word."""

import json
import math

import pytest

from results_db.store.trends import load_trends
from support import imported


@pytest.mark.parametrize(
    ("lone", "status"),
    [([None], "error"), (None, "error"), ([math.nan], "skipped"), (math.nan, "skipped")],
)
def test_one_asv_failure_or_skip_stands_for_all_parameters(project, lone, status):
    found = {"m.time_a": {"params": [["1", "2", "3"]], "result": lone}, "m.time_b": 0.5}
    document = {"commit_hash": "a" * 40, "params": {"machine": "box"}, "results": found}
    pairs = imported(project.write("a.json", json.dumps(document)))
    assert [result.status for _, result in pairs] == [status] * 3 + ["ok"]


@pytest.mark.parametrize(
    ("better", "names"),
    [
        (
            "higher",
            ["rate", "Bandwidth", "FooRate", "hit_rate", "mem BW", "fp16_throughput", "GB/s"],
        ),
        ("lower", ["error_rate", "CacheMissRate", "FooInvRate", "iterate", "misses", "separate"]),
    ],
)
def test_a_counters_name_gives_its_direction(project, better, names):
    row = {"name": "BM_a", "real_time": 1, **dict.fromkeys(names, 2)}
    file = project.write("a.json", json.dumps({"context": {}, "benchmarks": [row]}))
    found = {r.quantity.metric: r.quantity.direction for _, r in imported(file)}
    assert found == {"time": "lower"} | dict.fromkeys(names, better)


def test_a_metric_of_a_long_csv_gets_its_direction_from_its_name_too(project):
    file = project.write("a.csv", "kernel,metric,value,unit\nf,speedup,2,x\nf,speed,2,ms\n")
    assert [r.quantity.direction for _, r in imported(file)] == ["higher", "lower"]


def test_hyperfines_memory_counts_only_where_it_differs_from_the_peak_so_far(project):
    peaks = {"failed": [50, 50], "small": [50, 50], "large": [50, 90, 90], "own": [20, 20]}
    entries = [
        {
            "command": name,
            "mean": 1,
            "exit_codes": [int(name == "failed")],
            "memory_usage_byte": own,
        }
        for name, own in peaks.items()
    ]
    found = imported(project.write("a.json", json.dumps({"results": entries})))
    memory = {r.quantity.case.kernel: r.samples for _, r in found if r.quantity.metric == "memory"}
    assert memory == {"large": (90, 90), "own": (20, 20)}


def test_a_data_js_keeps_its_order_across_suites_and_reruns(project):
    written = {"a": 5, "b": 9, "c": 2, "d": 1, "e": 12}

    def entry(letter, ran):
        commit = {"id": letter * 40, "timestamp": f"2024-03-{written[letter]:02}T12:00:00Z"}
        return {"commit": commit, "date": ran, "benches": [{"name": "f", "unit": "s", "value": 1}]}

    suites = {
        "old": [entry("a", 1), entry("b", 2), entry("d", 4), entry("a", 5), entry("e", 6)],
        "new": [entry("c", 3), entry("d", 4)],
    }
    project("import", project.write("data.json", json.dumps({"entries": suites})))
    assert [each.hash[0] for each in load_trends(project.store).history.commits] == list("abcde")
