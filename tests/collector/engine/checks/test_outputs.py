import numpy as np
import pytest

from collector.engine.api import Work
from collector.engine.checks.outputs import WrongOutput, verify
from support import by_kernel

RIGHT = np.linspace(-1, 1, 101)


def compare(output, expected, precision="d", **tolerances):
    verify(Work(run=list, expect=list, **tolerances), output, expected, precision, np)


def changed(index, value):
    output = RIGHT.copy()
    output[index] = value
    return output


@pytest.mark.parametrize(
    ("output", "expected", "precision"),
    [
        (RIGHT + 1e-14, RIGHT, "d"),
        (RIGHT.astype("float32"), RIGHT, "s"),
        (RIGHT.astype("float32"), RIGHT, None),
        ((RIGHT, [1, 2.0]), [RIGHT, (1, 2)], "d"),
        (np.array([np.inf, 1]), np.array([np.inf, 1]), "d"),
        (np.empty(0), np.empty(0), "d"),
        (3, 3.0, None),
        ({"a": RIGHT, "b": (1, {"c": 2.0})}, {"b": [1, {"c": 2}], "a": RIGHT}, "d"),
    ],
)
def test_right_outputs_pass(output, expected, precision):
    assert compare(output, expected, precision) is None


@pytest.mark.parametrize(
    ("output", "expected", "message"),
    [
        ({"a": RIGHT}, {"a": RIGHT, "b": 1}, r"output has the keys \['a'\], expected \['a', 'b'\]"),
        ({"a": changed(3, 9)}, {"a": RIGHT}, r"output 'a'\[3\] is 9"),
        (changed(100, np.nan), RIGHT, r"1 of 101 values differ: output\[100\] is nan, expected 1 "),
        (np.array([np.nan]), np.array([np.nan]), "is nan"),
        (np.array([1e300]), np.array([np.inf]), "expected inf"),
        (RIGHT.astype("float32"), RIGHT, "values differ"),
        (np.zeros(101), RIGHT * 1e-30, "100 of 101"),
        (np.array([1e20, 0, 0]), np.array([1e20, 1, 1]), "2 of 3"),
        (np.array([2**60 + 1]), np.array([2**60]), "1 of 1"),
        (RIGHT + 1e-6j, RIGHT + 0j, "101 of 101"),
        (RIGHT[:1], RIGHT, r"shape \(1,\), expected \(101,\)"),
        ((RIGHT, RIGHT), (RIGHT, -RIGHT), "output 1"),
        ((RIGHT,), (RIGHT, RIGHT), "1 parts, expected 2"),
    ],
)
def test_wrong_outputs_fail_and_say_where(output, expected, message):
    with pytest.raises(WrongOutput, match=message):
        compare(output, expected)


def test_the_last_element_of_a_large_output_is_checked():
    output = np.ones(5_000_000, "float32")
    output[-1] = 0
    with pytest.raises(WrongOutput, match="4999999"):
        compare(output, np.ones_like(output), "s")


def test_tolerances_can_be_set():
    compare(RIGHT * 1.01, RIGHT, rtol=0.02)
    with pytest.raises(WrongOutput):
        compare(RIGHT + 1e-14, RIGHT, rtol=0, atol=0)


def test_a_custom_check_asserts_or_answers_but_a_number_is_no_answer():
    def run(check):
        verify(Work(run=list, check=check), RIGHT, None, "d", np)

    def asserts(output):
        assert output.min() > 0, "not positive"

    run(lambda output: output.max() == 1)
    run(lambda: True)
    with pytest.raises(WrongOutput, match="not positive"):
        run(asserts)
    with pytest.raises(WrongOutput):
        run(lambda output: output > 0)
    with pytest.raises(TypeError, match="True or False"):
        run(lambda output: float(output.max()))


def test_a_fast_wrong_kernel_is_stored_as_wrong_and_never_timed(project):
    project.suite("""
        @kt.kernel
        def gives_nan(ctx):
            x = ctx.random(100)
            return kt.Work(run=lambda: x * np.nan, expect=lambda: x)

        @kt.kernel
        def spoils_the_reference(ctx):
            x = ctx.random(100)
            return kt.Work(run=lambda: np.multiply(x, 0, out=x), expect=lambda: x)

        @kt.kernel
        def unchecked(ctx):
            return kt.Work(run=lambda: None)

        @kt.kernel
        def skips(ctx):
            ctx.require_memory(1e18)
    """)
    done = project("run", "bench.py", "--rounds", "1", status=1)
    rows = by_kernel(project.rows())
    assert [row.status for row in rows.values()].count("wrong") == 2
    assert np.isnan(rows["gives_nan"].value) and "is nan" in rows["gives_nan"].reason
    assert not rows["unchecked"].checked and "ok (unchecked)" in done.stdout
    assert rows["skips"].status == "skipped" and "GB of memory" in rows["skips"].reason


def test_every_call_gets_fresh_input_and_the_reset_is_not_timed(project):
    project.suite("""
        @kt.kernel
        def sort(ctx):
            fresh = ctx.random(50)
            x = fresh.copy()

            def reset():
                time.sleep(0.005)
                x[:] = fresh

            def run():
                assert x[0] == fresh[0] != fresh.min(), "sorted already"
                x.sort()
                return x

            return kt.Work(run=run, reset=reset, expect=lambda: np.sort(x))
    """)
    (row,) = project.measure("--budget", "0.3")
    assert row.status == "ok" and row.value < 0.005  # a sleep is never shorter than asked
