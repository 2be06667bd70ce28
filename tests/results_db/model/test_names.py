import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from results_db.model.names import case_name, format_pairs, format_params, parse_pairs, value_text
from results_db.model.units import format_value, is_rate, to_stored

words = st.text(alphabet="ab1 \\;=,[]/\n'", min_size=1, max_size=6).map(str.strip).filter(bool)
pairs = st.dictionaries(words, words, max_size=3)


@pytest.mark.parametrize(
    "value", [256, "256", 256.0, " 256.0 ", "2.56e2", np.int8(64) * 4.0, 256 + 0j]
)
def test_one_value_has_one_spelling(value):
    assert format_params({"precision": "d", "n": value}) == "n=256;precision=d"


@pytest.mark.parametrize("text", ["007", "12e4567", "1_000", "0x10", "nan", "1.2.3", "٣"])
def test_text_that_only_resembles_a_number_stays_text(text):
    assert value_text(text) == text


@given(st.floats(allow_nan=False) | st.integers() | st.text())
def test_spelling_twice_changes_nothing(value):
    assert value_text(value_text(value)) == value_text(value)


@given(pairs)
def test_parameters_survive_their_separators(params):
    assert parse_pairs(format_pairs(params)) == params


@given(st.lists(st.tuples(words, words, pairs.map(format_pairs)), max_size=20, unique=True))
def test_different_cases_have_different_names(cases):
    assert len({case_name(*case) for case in cases}) == len(cases)


@pytest.mark.parametrize("unit", ["us", "µs", "\u03bcs", "usec", "USECS", "microseconds", "us/op"])
def test_any_spelling_of_a_time_becomes_seconds(unit):
    assert to_stored(990, unit) == (0.00099, "s")


@pytest.mark.parametrize(
    ("unit", "rate"), [("GB/s", True), ("GFLOPS", True), ("B", False), ("S/m", False)]
)
def test_other_units_are_kept_and_rates_are_better_when_higher(unit, rate):
    assert (to_stored(2, unit), is_rate(unit)) == ((2, unit), rate)


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.0009996, "1.00 ms"), (1.23e-5, "12.3 µs"), (0, "0 s"), (1234.5, "1,234 s")],
)
def test_values_are_shown_in_a_unit_that_suits(seconds, shown):
    assert format_value(seconds, "s") == shown


@given(
    st.floats(1e-12, 1e6), st.sampled_from([("ns", 1e9), ("µs", 1e6), ("ms", 1e3), ("min", 1 / 60)])
)
def test_a_time_is_the_same_in_any_unit_and_reads_back_as_it_is_shown(seconds, unit):
    assert to_stored(seconds * unit[1], unit[0]) == (pytest.approx(seconds, rel=1e-14, abs=0), "s")
    number, shown_in = format_value(seconds, "s").split()
    read_back = to_stored(float(number.replace(",", "")), shown_in)[0]
    assert read_back == pytest.approx(seconds, rel=0.005, abs=0)
