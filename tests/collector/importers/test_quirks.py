"""What other tools' files say that must not be taken at its word."""

import json
import math

import pytest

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
