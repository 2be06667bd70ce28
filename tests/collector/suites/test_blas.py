import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kerneltrend as kt
from collector.suites.blas import suite
from collector.suites.blas.dimensions import SIZINGS, dimensions_for, flops_of
from results_db.model.names import parse_pairs
from support import QUICK, context, passes


@given(st.sampled_from(list(SIZINGS)), st.floats(5, 15), st.booleans())
def test_dimensions_come_within_five_percent_of_the_target(kernel, power, is_complex):
    target = round(10**power)
    done = flops_of(kernel, dimensions_for(kernel, target, is_complex), is_complex)
    assert done == pytest.approx(target, rel=0.05)


def test_complex_sizes_use_the_true_counts():
    assert dimensions_for("dot", 10**6, True) == {"n": 125_000}
    assert dimensions_for("potrf", 10**6, True) == {"n": 90}


@pytest.mark.parametrize("kernel", ["dot", "ger", "gemm", "copy"])
@pytest.mark.parametrize("precision", "sdcz")
def test_the_kernel_passes_and_a_lazy_or_nudged_one_fails(library, kernel, precision):
    def fresh():
        ctx = context(library, precision)
        sizes = dimensions_for("dot" if kernel == "copy" else kernel, 10**6, precision in "cz")
        return suite.set_up(kernel, ctx, 10**6, **sizes), ctx

    if (library, kernel) == ("sycl", "ger"):
        with pytest.raises(kt.Skip, match="does not reach oneMKL's ger"):
            fresh()
        return
    assert passes(*fresh())
    work, ctx = fresh()
    untouched = fresh()[0].run() * 0
    assert not passes(dataclasses.replace(work, run=lambda: untouched), ctx)

    def nudged():
        output = ctx.xp.array(work.run())
        output.ravel()[-1] += 1 / 64  # the least that one term of `dot` adds
        return output

    assert not passes(dataclasses.replace(work, run=nudged), ctx)


def test_a_target_that_no_size_meets_is_skipped():
    with pytest.raises(kt.Skip, match="within 5%"):
        suite.set_up("potrf", context("cpu", "d"), 20, **dimensions_for("potrf", 20, False))


def test_the_flops_option_sizes_every_kernel(project):
    project("run", "blas", *QUICK, "--", "--flops", "2e6")
    rows = project.rows()
    assert len(rows) == 10 and {parse_pairs(row.params)["flops"] for row in rows} == {"2000000"}
    assert all(row.flops == pytest.approx(2e6, rel=0.05) for row in rows if row.kernel != "copy")
    assert {row.bytes for row in rows if row.kernel == "copy"} == {16e6, 8e6}
    assert "such as 1e9" in project("list", "blas", "--", "--flops", "4x", status=2).stderr
