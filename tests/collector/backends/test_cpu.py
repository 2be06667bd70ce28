"""The inputs that the CPU backend makes."""

import numpy as np
import pytest

from support import context


@pytest.mark.parametrize("precision", ["s", "d", "c", "z"])
def test_inputs_always_start_at_one_place_in_a_cache_line(precision):
    ctx = context("cpu", precision)
    arrays = [ctx.random(n, 3) for n in range(1, 40)]
    assert {each.ctypes.data % 64 for each in arrays} == {16}


@pytest.mark.parametrize("shape", [(), (0,), (5, 7)])
def test_inputs_keep_their_values(shape):
    expected = 2 * np.random.default_rng(0).random(shape) - 1
    assert np.array_equal(context("cpu", "d").random(*shape), expected)
