import dataclasses
import itertools

import pytest

import kerneltrend as kt
from collector.suites import operation_counts
from collector.suites.solver import routines
from collector.suites.solver.problem import Problem
from support import context, passes

NOT_IN_LAPACK = ("syevdx", "syevj", "gesvdj")
LACKS = {"cpu": NOT_IN_LAPACK, "cuda": (), "hip": ("syev", "gesvdj"), "sycl": NOT_IN_LAPACK}
VARIANTS = [
    pytest.param(name, params, id=f"{name}-{'-'.join(map(str, params.values()))}")
    for name, routine in routines.ROUTINES.items()
    for values in itertools.product(
        *({**routine.variants, "cols": ("sq", 7, 40)}[key] for key in routine.variants)
    )
    for params in [
        dict(zip(routine.variants, values, strict=True))
        | ({"batch": 3} if "batched" in name else {})
    ]
]


@pytest.fixture
def set_up(library, monkeypatch):
    """Returns a case's work, its context, and the buffers behind it."""
    made = []
    monkeypatch.setattr(
        routines, "Problem", lambda *a, **k: made.append(Problem(*a, **k)) or made[-1]
    )

    def build(name, precision, n, params):
        ctx = context(library, precision)
        return routines.set_up(name, ctx, n, **params), ctx, made[-1]

    return build


def outputs_of(name, problem):
    if name.startswith("syev"):
        return ["values", *(["a"] if problem.vectors else [])]
    if name.startswith("gesvd"):
        return ["values", *(["u", "v"] if problem.vectors else [])]
    return ["a", *{"geqrf": ["tau"], "getrf": ["pivots"]}.get(name[:5], [])]


@pytest.mark.parametrize(("name", "params"), VARIANTS)
@pytest.mark.parametrize("precision", "sdcz")
def test_the_routine_passes_and_every_broken_version_fails(
    set_up, library, name, params, precision
):
    if name.startswith(LACKS[library]):
        with pytest.raises(kt.Skip, match=r"(LAPACK|dpnp|ROCm build) has no"):
            set_up(name, precision, 18, params)
        return
    assert passes(*set_up(name, precision, 2, params)[:2])
    work, ctx, problem = set_up(name, precision, 18, params)

    def only_claims_success():
        problem.info.fill(0)

    assert not passes(dataclasses.replace(work, run=only_claims_success), ctx)
    assert passes(work, ctx) and passes(work, ctx)
    assert not passes(work, ctx, lambda _: problem.info[-1].fill(1))
    for output in outputs_of(name, problem):

        def nudge(_, output=output):
            target = getattr(problem, output)[-1]
            if output == "pivots":
                target[0] = (target[0] + 1 - problem.first_pivot) % 18 + problem.first_pivot
            else:
                target[(-1, 0) if target.ndim == 2 else 0] += 0.002

        assert not passes(work, ctx, nudge), output


def test_eigenvectors_must_be_orthogonal_and_not_just_solve_the_equation(set_up, library):
    if library == "hip":
        pytest.skip("it has no eigensolver")
    work, ctx, problem = set_up("syevd", "d", 18, {"evect": "yes"})
    assert not passes(work, ctx, lambda _: problem.a[0, :, 3].fill(0))


def test_a_double_routine_that_works_in_single_precision_fails(set_up):
    work, ctx, problem = set_up("potrf", "d", 100, {})
    assert not passes(work, ctx, lambda _: ctx.xp.copyto(problem.a, problem.a.astype("float32")))


@pytest.mark.gpu
def test_a_size_that_cusolver_lacks_is_skipped():
    with pytest.raises(kt.Skip, match="stops at n = 32"):
        routines.set_up("gesvdj_batched", context("cuda", "d"), 34, batch=5)


@pytest.mark.parametrize(
    ("name", "is_complex", "count"),
    [
        ("potrf", False, 338_350),
        ("potrf", True, 1_363_500),
        ("getrf", False, 661_750),
        ("getrf", True, 2_657_100),
        ("geqrf", False, 1_353_800),
    ],
)
def test_flops_at_order_100_follow_lawn_41(name, is_complex, count):
    assert operation_counts.flops(getattr(operation_counts, name)(100, 100), is_complex) == count


@pytest.mark.parametrize(
    ("size", "single", "batched"), [("small", 26, 28), ("medium", 32, 28), ("large", 25, 32)]
)
def test_the_sweeps_have_their_published_lengths(project, size, single, batched):
    names = project("list", "solver", "--size", size).stdout
    counts = [
        names.count(f"/{kernel}[") for kernel in ("potrf", "potrf_batched", "syevdx", "geqrf")
    ]
    assert counts == [single, batched, 6 * single, 6 * single]


def test_only_routines_with_a_fixed_count_report_flops(project):
    project("run", "solver", "-k", "potrf n=64", "-k", "syevd n=64 evect=no", "--rounds", "1")
    rows = {row.kernel: row for row in project.rows()}
    assert rows["potrf"].flops == 89_440 and rows["syevd"].value > 0
    assert str(rows["syevd"].flops) == "nan" and rows["syevdx"].status == "skipped"
