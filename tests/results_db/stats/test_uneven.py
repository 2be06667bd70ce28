"""Evening out the noise of points whose errors differ."""

import numpy as np
import pytest

from results_db.stats.steps.uneven import Errors


@pytest.mark.parametrize("count", [12, 300])
def test_rough_points_join_their_own_level_and_exact_ones_stay(count):
    at = np.arange(count)
    levels, is_rough = np.where(at < count // 2, 5.0, 6.0), at % 3 == 1
    values = levels * np.exp(is_rough * np.where(at % 2, 0.15, -0.15))
    evened = Errors(0.01, np.where(is_rough, 0.15, 0.01)).evened(values)
    assert evened[~is_rough] == pytest.approx(values[~is_rough])
    assert evened == pytest.approx(levels, rel=0.012)


def test_a_point_far_beyond_its_error_is_left_alone():
    values, errors = np.array([1, 1, 1, 1, 1, 2.0]), np.array([0.01] * 5 + [0.15])
    assert Errors(0.01, errors).evened(values) == pytest.approx(values)


def test_a_step_needs_exact_points_on_both_sides():
    errors = Errors(0.01, np.array([0.01] * 6 + [0.15] * 3))
    assert (
        errors.floor(slice(3), slice(3, 6), 0) < 0.04 < 0.3 < errors.floor(slice(6), slice(6, 9), 0)
    )
