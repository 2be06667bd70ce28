import json

import pytest

from results_db.model.units import is_rate
from support import imported


@pytest.mark.parametrize(
    "unit", ["ops", "Mops", "GFLOPS", "total_flops", "IOPS", "ops/s", "items_per_second", "MHz"]
)
def test_a_rate_is_known_by_its_unit(unit):
    assert is_rate(unit)


@pytest.mark.parametrize(
    "unit", ["uops", "loops", "drops", "hops", "total_ops", "allocs/op", "upper_s"]
)
def test_a_count_that_merely_ends_like_a_rate_is_none(unit):
    assert not is_rate(unit)


def test_entries_of_one_name_are_kept_apart_unless_they_are_repetitions(tmp_path):
    entries = [
        *({"name": "scan", "unit": unit, "value": value} for unit, value in (("cycles", 9), ("branches", 4))),
        *({"name": "get", "unit": "count", "value": value, "extra": what} for what, value in (("hits", 70), ("misses", 2))),
        *({"name": "put", "unit": "count", "value": value, "extra": f"run {value}"} for value in (5, 6, 10)),
    ]  # fmt: skip
    (tmp_path / "custom.json").write_text(json.dumps(entries))
    found = {
        (*r.quantity.case[1:], r.quantity.metric): r.value
        for _, r in imported(tmp_path / "custom.json")
    }
    assert found == {
        ("scan", "", "cycles"): 9, ("scan", "", "branches"): 4, ("put", "", "value"): 6,
        ("get", "extra=hits", "value"): 70, ("get", "extra=misses", "value"): 2,
    }  # fmt: skip
