"""A zero or negative time or rate is no result."""

import json

import pytest
from made_up_history import MadeUpHistory, result

from collector.importers import long_csv, read_source, results
from collector.importers.source import Source
from results_db.model.records import Case
from support import imported, levels

ROWS = """kernel,metric,value,unit,samples
sound,,12.5,TFLOP/s,
coarse,,1,ms,0 1 1
count,leaks,0,,
signed,error,-1,,
failed,,-1,TFLOP/s,
stopped,,0,TFLOP/s,
instant,,0,us,
halved,,1,ms,0 2
sound,misses,0,1/s,
"""


def test_long_csv(project):
    found = [(r.status, r.value) for _, r in imported(project.write("a.csv", ROWS))]
    assert found[:4] == [("ok", 12.5), ("ok", 0.001), ("ok", 0), ("ok", -1)]
    assert found[4:] == [("error", None)] * 4 + [("skipped", None)]


def test_a_file_is_known_again_by_the_values_that_it_states(project):
    source = Source(project.write("a.csv", ROWS), "a.csv")
    assert read_source(source)[1].digests() == long_csv.read(source).digests()


def test_a_counter_of_no_items_a_second_does_not_fail_its_case(project):
    row = {"name": "idle", "real_time": 5, "cpu_time": 0, "time_unit": "ms", "items_per_second": 0}
    document = {"context": {}, "benchmarks": [row, row | {"name": "gone", "real_time": 0}]}
    found = [r for _, r in imported(project.write("a.json", json.dumps(document)))]
    assert [r.status for r in found] == ["ok", "skipped", "skipped", "error", "skipped", "skipped"]
    assert found[2].reason == "a zero rate is no result"


@pytest.mark.parametrize("samples", [[-1], [0], [12, 12, -1], [0, 12]])
def test_a_programs_numbers(samples):
    what = results.quantity(Case("s", "k", ""), "TFLOP/s")
    assert results.measured(what, "TFLOP/s", samples=samples)[1:3] == ("error", None)


def test_zeros_that_a_store_holds_already_are_no_gain(project):
    made = MadeUpHistory(project)
    for commit, value in zip(made.branch("main", 25), levels((1, 20), (0, 5)), strict=True):
        made.run(commit, [result("k", value), result("k", value, metric="leaks", unit="")])
    found = {(c.series.metric, c.status, c.reason) for c in made.judge().verdicts.changes}
    assert found == {("time", "error", "a zero time is no result"), ("leaks", None, None)}
