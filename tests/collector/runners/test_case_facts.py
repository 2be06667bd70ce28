"""What is stored with a Python case to tell causes apart: its version, and its unused packages."""

import pytest

from results_db.model.names import parse_pairs
from support import QUICK, by_kernel

pytest.importorskip("numba")
pytest.importorskip("scipy")
KNOWN = {"llvmlite", "numba", "numpy", "scipy"}
LIBRARY = """
    import functools

    def eager():
        import scipy
        return scipy.__name__

    @functools.cache
    def remembered():
        import scipy
        return scipy
    """
KERNELS = {
    "in_body": ("import scipy", "list", {"numpy", "scipy"}),
    "by_name": ("import importlib; importlib.import_module('scipy')", "list", {"numpy", "scipy"}),
    "in_the_call": ("pass", "library.eager", {"numpy", "scipy"}),
    "remembered": ("pass", "library.remembered", {"numpy", "scipy"}),
    "remembered_again": ("pass", "library.remembered", {"numpy", "scipy"}),
    "plain": ("pass", "list", set()),
    "inputs": ("x = ctx.random(9)", "x.sum", {"numpy"}),
    "own_numpy": ("from numpy import linalg", "list", {"numpy"}),
    "program": ("import os", "lambda: os.system('true')", KNOWN),
}


def write_suite(project, names, top="import library", kernels=KERNELS):
    project.write("library.py", LIBRARY)
    functions = [
        f"@kt.kernel\ndef {name}(ctx):\n    {kernels[name][0]}\n    return kt.Work(run={kernels[name][1]})"
        for name in names
    ]
    project.write("bench.py", "\n".join(["import kerneltrend as kt", top, *functions]))


def used(rows):
    return {
        row.kernel: KNOWN - set(parse_pairs(row.telemetry).get("unused", "").split())
        for row in rows
    }


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_a_case_uses_what_it_loads_itself_whatever_ran_before(project, order):
    write_suite(project, list(KERNELS)[::order])
    assert used(project.measure("--rounds", 2)) == {name: each[2] for name, each in KERNELS.items()}


def test_imports_at_the_top_count_with_all_that_they_load(project):
    write_suite(project, ["plain"], top="import numba")
    assert used(project.measure())["plain"] >= {"llvmlite", "numba", "numpy"}


def test_a_package_that_fails_to_load_counts_as_used(project):
    project.write("scipy.py", "raise ImportError")
    write_suite(project, ["plain"], top="try: import scipy\nexcept ImportError: pass")
    assert "scipy" in used(project.measure())["plain"]


def test_every_result_has_its_cases_version_however_it_ends(project):
    project.suite(
        """
        @kt.kernel
        def good(ctx): return kt.Work(run=list, metrics={"m": 1})
        @kt.kernel
        def wrong(ctx): return kt.Work(run=lambda: 1, expect=lambda: 2)
        @kt.kernel
        def raises(ctx): return kt.Work(run=lambda: 1 / 0)
        @kt.kernel
        def crashes(ctx): return kt.Work(run=os.abort)
        """
    )
    rows = project.measure(status=1)
    assert len(rows) == 5 and all(isinstance(row.version, str) for row in rows)
    assert len({row.version for row in rows}) == len(by_kernel(rows)) == 4


def test_a_built_in_suite_has_no_version(project):
    project("run", "blas", "-k", "dot", "--size", "small", *QUICK)
    assert (rows := project.rows()) and not any(isinstance(row.version, str) for row in rows)
