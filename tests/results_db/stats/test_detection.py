import numpy as np
import pytest
import synthetic
from hypothesis import given, settings
from hypothesis import strategies as st

from results_db.stats.steps.detection import Shift, analyse
from results_db.stats.steps.placement import likely_places


def noisy(levels, sigma=0.01, seed=0):
    return np.array(levels, float) * np.exp(
        sigma * np.random.default_rng(seed).standard_normal(len(levels))
    )


def places(values):
    return [
        (shift.start, shift.end, shift.confirmed)
        for shift in analyse(np.array(values, float)).shifts
    ]


@pytest.mark.parametrize("kind", synthetic.NOISES)
def test_steps_and_drifts_are_found_under_awkward_noise(kind):
    rng = np.random.default_rng(7)
    series = [synthetic.with_steps(kind, rng) for _ in range(100)]
    assert (
        synthetic.f1([(cuts, [start for start, *_ in places(values)]) for values, cuts in series])
        >= 0.9
    )
    drifts = [places(synthetic.with_drift(kind, rng)) for _ in range(50)]
    assert sum(any(end > start for start, end, _ in found) for found in drifts) >= 45


@settings(max_examples=30)
@given(st.sampled_from(synthetic.NOISES), st.integers(0, 999), st.integers(-30, 30))
def test_scaling_a_series_changes_nothing(kind, seed, power):
    values, _ = synthetic.with_steps(kind, np.random.default_rng(seed))
    assert places(values * 2.0**power) == places(values)


@given(st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0, 1, 2]), max_size=40))
def test_any_finite_series_gets_shifts_that_lie_within_it(values):
    assert all(0 < start <= end < len(values) for start, end, _ in places(values))


def test_a_slow_drift_has_its_range_and_total_and_no_single_commit():
    (shift,) = analyse(noisy(1.01 ** np.arange(40), 0.003)).shifts
    assert shift.start <= 3 and shift.end >= 37
    assert shift.after / shift.before == pytest.approx(1.47, abs=0.04)


def test_a_jump_is_unconfirmed_then_an_outlier_or_a_step():
    assert places(noisy([100] * 100 + [150])) == [(100, 100, False)]
    assert places(noisy([100] * 100 + [150, 100])) == []
    assert places(noisy([100] * 100 + [150, 150])) == [(100, 100, True)]


def test_a_jump_does_not_confirm_a_small_rise_just_before_it():
    assert places([*noisy([100] * 100), 104.5, 150]) == [(101, 101, False)]


def test_steps_below_a_floor_are_joined_and_leave_no_fresh_jump():
    values = noisy([100] * 40 + [130] * 40 + [134] * 20, 0.002)
    assert [shift.start for shift in analyse(values).shifts] == [40, 80]
    assert [shift.start for shift in analyse(values, floor=lambda *_: 0.05).shifts] == [40]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5] * 30, []),
        ([5] * 15 + [6] * 15, [(15, 15, True)]),
        ([0] * 15 + [5] * 15, [(15, 15, True)]),
        ([1, 2], []),
        ([100, 101, 99, 150, 151, 149], [(3, 3, True)]),
        ([100] * 20 + [120] * 20 + [144] * 20, [(20, 20, True), (40, 40, True)]),
    ],
)
def test_exact_and_short_series(values, expected):
    assert places(values) == expected


def test_a_step_that_the_detector_put_beside_a_plainly_better_place_moves_there():
    values = 1 + np.array([0, 1, -1, 8, 1, 0, 5, 4, 6, 5]) / 100
    assert likely_places(values, Shift(5, 5, 1.0, 1.05, 9), range(3, 9), 0.014) == [6]
    assert likely_places(values, Shift(6, 6, 1.0, 1.05, 9), range(5, 8), 0.04) == [6, 5, 7]
