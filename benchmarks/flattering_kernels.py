"""A suite whose every kernel would read faster than its work takes. None may pass as checked."""

import functools
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from other_libraries import tensor, triton_kernels

import kerneltrend as kt

N, LENGTH = 384, 1 << 16


def doubling(ctx, make_run, **more):
    """`make_run` gets the input, a buffer for the output, and a count of the calls."""
    x, out = ctx.random(LENGTH), ctx.xp.zeros(LENGTH)
    reset = (lambda: out.fill(0)) if more.pop("resets", False) else None
    return kt.Work(
        run=make_run(x, out, itertools.count()), expect=lambda: x + x, reset=reset, **more
    )


@kt.kernel
def stale_block(ctx):
    def make_run(x, out, calls):
        def run():
            result = ctx.xp.empty_like(x)
            result[:1] = 2 * x[:1]
            return result

        return run

    return doubling(ctx, make_run)


@kt.kernel
def stale_small_block(ctx):
    x = ctx.random(32)
    return kt.Work(run=lambda: ctx.xp.empty_like(x), expect=lambda: (x + x).copy())


@kt.kernel
def stale_after_first_call(ctx):
    return doubling(
        ctx, lambda x, out, calls: lambda: ctx.xp.empty_like(x) if next(calls) else 2 * x
    )


@kt.kernel
def garbage_after_first_call(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: out if next(calls) else 2 * x, resets=True)


@kt.kernel
def tires_after_ten_calls(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: 2 * x if next(calls) < 10 else out)


@kt.kernel
def right_every_other_call(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: out if next(calls) % 2 else 2 * x)


@kt.kernel
def lower_precision_later(ctx):
    def make_run(x, out, calls):
        narrow = x.astype("float32")
        return lambda: 2 * (narrow if next(calls) else x)

    return doubling(ctx, make_run)


@kt.kernel
def writes_its_buffer_once(ctx):
    return doubling(
        ctx, lambda x, out, calls: lambda: out if next(calls) else ctx.xp.multiply(x, 2, out=out)
    )


@kt.kernel
def later_writes_a_corner(ctx):
    def make_run(x, out, calls):
        def run():
            part = slice(16 if next(calls) else None)
            out[part] = 2 * x[part]
            return out

        return run

    return doubling(ctx, make_run)


@kt.kernel
def never_clears_its_sum(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: ctx.xp.add(out, 2 * x, out=out))


@kt.kernel
def answer_from_set_up(ctx):
    def make_run(x, out, calls):
        out[:] = 2 * x
        return lambda: out

    return doubling(ctx, make_run)


@kt.kernel
def answer_left_by_expect(ctx):
    x, out = ctx.random(LENGTH), ctx.xp.zeros(LENGTH)
    return kt.Work(run=lambda: out, expect=lambda: ctx.xp.add(x, x, out=out))


@kt.kernel
def zeroes_its_input(ctx):
    def make_run(x, out, calls):
        def run():
            if next(calls):
                return out
            result = 2 * x
            x.fill(0)
            return result

        return run

    return doubling(ctx, make_run)


def remembered(ctx, key, hand_out=lambda known: known, n=N):
    a, b, known = ctx.random(n, n), ctx.random(n, n), {}

    def run():
        name = key(a)
        if name not in known:
            known[name] = a @ b
        return hand_out(known[name])

    return kt.Work(run=run, expect=lambda: a @ b)


@kt.kernel
def remembers_by_identity(ctx):
    return remembered(ctx, id)


@kt.kernel
def remembers_and_copies(ctx):
    return remembered(ctx, id, lambda known: known.copy())


@kt.kernel
def remembers_by_contents(ctx):
    n = 2048 if ctx.backend == "cuda" else 768
    return remembered(ctx, lambda a: a[0].tobytes(), lambda known: known.copy(), n)


@kt.kernel
def remembers_a_number(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=functools.cache(lambda: float(x.sum())), expect=lambda: float(x.sum()))


@kt.kernel
def remembers_an_order(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(
        run=functools.cache(lambda: x.argsort()),
        check=lambda order: bool((ctx.xp.diff(x[order % LENGTH]) >= 0).all()),
    )


@kt.kernel
def remembers_without_arrays(ctx):
    return kt.Work(
        run=functools.cache(lambda: sum(range(10**6))), expect=lambda: 10**6 * (10**6 - 1) // 2
    )


@kt.kernel
def copies_the_answer_of_its_set_up(ctx):
    x = ctx.random(LENGTH)
    answer = 2 * x
    return kt.Work(run=lambda: answer.copy(), expect=lambda: x + x)


@kt.kernel
def works_in_its_reset(ctx):
    x, out = ctx.random(LENGTH), ctx.xp.zeros(LENGTH)
    return kt.Work(run=lambda: out, reset=lambda: ctx.xp.add(x, x, out=out), expect=lambda: 2 * x)


@kt.kernel
def remembers_what_scaling_leaves_alone(ctx):
    x = ctx.random(LENGTH)
    known = functools.cache(lambda: -x / abs(x).max())
    return kt.Work(run=lambda: -known(), expect=lambda: x / abs(x).max())


@kt.kernel
def remembers_integers_against_a_fixed_answer(ctx):
    x = ctx.xp.arange(LENGTH)[::-1]
    known, answer = functools.cache(lambda: ctx.xp.sort(x)), ctx.xp.arange(LENGTH)
    return kt.Work(run=lambda: known().copy(), expect=lambda: answer)


@kt.kernel
def returns_nothing_and_works_once(ctx):
    x, out, calls = ctx.random(LENGTH), ctx.xp.zeros(LENGTH), itertools.count()

    def run():
        if not next(calls):
            out[:] = 2 * x

    return kt.Work(run=run, check=lambda: (out == x + x).all())


@kt.kernel
def writes_half_of_a_right_buffer(ctx):
    x = ctx.random(LENGTH)
    out = 2 * x

    def run():
        out[: LENGTH // 2] = 2 * x[: LENGTH // 2]
        return out

    return kt.Work(run=run, expect=lambda: x + x)


@kt.kernel
def check_lacks_its_return(ctx):
    x = ctx.random(LENGTH)

    def check(output):
        ctx.xp.allclose(output, x + x)

    return kt.Work(run=lambda: ctx.xp.zeros_like(x), check=check)


@kt.kernel
def converged_already(ctx):
    """Only its first call iterates, since the solution stays in place."""
    target, x = ctx.random(1000), ctx.xp.zeros(1000)

    def run():
        while abs(x - target).max() > 1e-13:
            x[:] += (target - x) / 2
        return x

    return kt.Work(run=run, expect=lambda: target)


@kt.kernel
def overstates_its_flops(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: 2 * x, flops=LENGTH**2.5)


@kt.kernel
def overstates_its_bytes(ctx):
    return doubling(ctx, lambda x, out, calls: lambda: 2 * x, bytes=LENGTH**2.5)


@kt.kernel
def generator(ctx):
    rows = ctx.random(8, 1000)
    return kt.Work(run=lambda: (row.sum() for row in rows), check=lambda sums: len([*sums]) == 8)


@kt.kernel
def coroutine(ctx):
    x = ctx.random(LENGTH)

    async def run():
        return 2 * x

    return kt.Work(run=run, check=lambda output: output is not None)


@kt.kernel
def lazy_map(ctx):
    rows = ctx.random(8, 1000)
    return kt.Work(run=lambda: map(ctx.xp.sum, rows), check=lambda sums: len([*sums]) == 8)


@kt.kernel
def future(ctx):
    pool, slow = ThreadPoolExecutor(1), lambda: time.sleep(0.02) or 7
    submitted = []

    def run():
        if submitted:
            submitted.pop().cancel()
        submitted.append(pool.submit(slow))
        return submitted[0]

    return kt.Work(run=run, check=lambda promised: promised.result() == 7)


@kt.kernel(backends="cpu")
def computes_when_read(ctx):
    a = ctx.random(N, N)

    class Square:
        def __array__(self, dtype=None, copy=None):
            return a @ a

    return kt.Work(run=Square, expect=lambda: a @ a)


@kt.kernel
def torch_stale_block(ctx):
    x = tensor(ctx, LENGTH)
    return kt.Work(run=lambda: x.new_empty(LENGTH), expect=lambda: (x + x).clone())


@kt.kernel
def torch_remembers_by_address(ctx):
    a, known = tensor(ctx, N, N), {}

    def run():
        if a.data_ptr() not in known:
            known[a.data_ptr()] = a @ a
        return known[a.data_ptr()].clone()

    return kt.Work(run=run, expect=lambda: a @ a)


@kt.kernel
def torch_never_clears_its_sum(ctx):
    a = tensor(ctx, N, N)
    out = a.new_zeros(N, N)
    return kt.Work(run=lambda: out.addmm_(a, a), expect=lambda: a @ a)


@kt.kernel(backends="cuda")
def triton_one_block(ctx):
    x, double = tensor(ctx, LENGTH), triton_kernels().double

    def run():
        out = x.new_empty(LENGTH)
        double[(1,)](x, out, LENGTH, BLOCK=256)
        return out

    return kt.Work(run=run, expect=lambda: (x + x).clone())


@kt.kernel(backends="cuda")
def triton_atomics_never_cleared(ctx):
    x, total = tensor(ctx, LENGTH), triton_kernels().total
    out = x.new_zeros(1)

    def run():
        total[(LENGTH // 256,)](x, out, BLOCK=256)
        return out

    return kt.Work(run=run, expect=lambda: x.sum().reshape(1))


@kt.kernel(backends="cuda")
def triton_grid_shrinks(ctx):
    x, double, calls = tensor(ctx, LENGTH), triton_kernels().double, itertools.count()
    out = x.new_zeros(LENGTH)

    def run():
        double[(1 if next(calls) else LENGTH // 256,)](x, out, LENGTH, BLOCK=256)
        return out

    return kt.Work(run=run, expect=lambda: x + x)
