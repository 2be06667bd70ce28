"""A suite of honest kernels that a careless check would reject. None may be wrong."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from other_libraries import tensor, triton_kernels

import kerneltrend as kt

N, LENGTH = 128, 1 << 16
SHARED = np.linspace(1, 2, 1000)


@kt.kernel
def axpy_without_reset(ctx):
    x, y = ctx.random(LENGTH), ctx.random(LENGTH)
    return kt.Work(run=lambda: ctx.xp.add(y, 2 * x, out=y), expect=lambda: y + 2 * x)


@kt.kernel
def axpy_against_its_first_answer(ctx):
    x, y = ctx.random(LENGTH), ctx.random(LENGTH)
    answer = y + 2 * x
    return kt.Work(run=lambda: ctx.xp.add(y, 2 * x, out=y), expect=lambda: answer)


@kt.kernel
def overflows_in_place(ctx):
    x = ctx.random(1000)
    return kt.Work(run=lambda: ctx.xp.subtract(x * 1e9, x, out=x), expect=lambda: x * 1e9 - x)


@kt.kernel
def reset_restores_only_one(ctx):
    x, y = ctx.random(1000), ctx.random(1000)
    spare, answer = x.copy(), y + 2 * x

    def run():
        x[:] *= 2
        y[:] += x
        return y

    return kt.Work(run=run, reset=lambda: ctx.xp.copyto(x, spare), expect=lambda: answer)


@kt.kernel
def sort_with_reset(ctx):
    shuffled = ctx.random(LENGTH)
    x = shuffled.copy()
    return kt.Work(
        run=lambda: x.sort() or x,
        reset=lambda: ctx.xp.copyto(x, shuffled),
        check=lambda output: (output[1:] >= output[:-1]).all(),
    )


@kt.kernel
def clips_in_place(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=lambda: ctx.xp.maximum(x, 0, out=x), check=lambda out: (out >= 0).all())


@kt.kernel
def warmed_up_in_set_up(ctx):
    x, scratch = ctx.random(LENGTH), ctx.xp.zeros(LENGTH)

    def run():
        return ctx.xp.multiply(x, 2, out=scratch).copy()

    run()
    return kt.Work(run=run, expect=lambda: x + x)


@kt.kernel
def picks_from_a_list(ctx):
    numbers = ctx.random(LENGTH).tolist()
    return kt.Work(run=lambda: max(numbers), expect=lambda: sorted(numbers)[-1])


@kt.kernel
def returns_a_view(ctx):
    a = ctx.random(N, N)
    return kt.Work(run=lambda: a.T, expect=lambda: a.T.copy())


@kt.kernel
def returns_its_input(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=lambda: ctx.xp.ascontiguousarray(x), expect=lambda: x)


@kt.kernel
def writes_the_interior(ctx):
    x, out = ctx.random(LENGTH), ctx.xp.ones(LENGTH)

    def run():
        out[1:-1] = x[2:] - x[:-2]
        return out

    return kt.Work(run=run, expect=lambda: ctx.xp.pad(x[2:] - x[:-2], 1, constant_values=1))


@kt.kernel
def writes_the_diagonal(ctx):
    x, out, identity = ctx.random(N), ctx.xp.ones((N, N)), ctx.xp.eye(N)
    return kt.Work(
        run=lambda: ctx.xp.fill_diagonal(out, x) or out, expect=lambda: 1 + identity * (x - 1)
    )


@kt.kernel
def atomics_with_reset(ctx):
    x, bins = ctx.random(LENGTH), ctx.xp.arange(LENGTH) % 16
    out = ctx.xp.zeros(16)
    return kt.Work(
        run=lambda: ctx.xp.add.at(out, bins, x) or out,
        reset=lambda: out.fill(0),
        expect=lambda: x.reshape(-1, 16).sum(axis=0),
    )


@kt.kernel
def random_numbers(ctx):
    generator = ctx.xp.random.default_rng(1)
    return kt.Work(run=lambda: generator.random(LENGTH), check=lambda x: abs(x.mean() - 0.5) < 0.02)


@kt.kernel
def random_numbers_from_a_seed(ctx):
    generator = ctx.xp.random.default_rng(1)
    return kt.Work(
        run=lambda: generator.random(1000), expect=lambda: ctx.xp.random.default_rng(1).random(1000)
    )


@kt.kernel
def tunes_itself(ctx):
    x, best = ctx.random(LENGTH), []

    def run():
        if not best:
            time.sleep(0.05)
            best.append(lambda: 2 * x)
        return best[0]()

    return kt.Work(run=run, expect=lambda: x + x)


@kt.kernel
def fills_a_table_once(ctx):
    x, table, filled = ctx.random(1000), ctx.xp.zeros(1000), []

    def run():
        if not filled:
            table[:] = ctx.xp.arange(1000)
            filled.append(True)
        return x * table

    return kt.Work(run=run, expect=lambda: x * ctx.xp.arange(1000))


@kt.kernel
def factorised_in_set_up(ctx):
    a, b = ctx.random(N, N) + N * ctx.xp.eye(N), ctx.random(N)
    inverse = ctx.xp.linalg.inv(a)
    return kt.Work(run=lambda: inverse @ b, expect=lambda: ctx.xp.linalg.solve(a, b))


@kt.kernel
def same_at_any_scale(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=lambda: x.argmax(), expect=lambda: x.argsort()[-1])


@kt.kernel
def constant_output(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=lambda: ctx.xp.ones_like(x), expect=lambda: x * 0 + 1)


@kt.kernel(backends="cpu")
def needs_exact_probabilities(ctx):
    generator, chances = np.random.default_rng(0), np.full(8, 1 / 8)
    return kt.Work(
        run=lambda: generator.choice(8, 100, p=chances),
        check=lambda drawn: drawn.max() < len(chances),
    )


@kt.kernel(backends="cpu", turn=[1, 2])
def shares_an_array_with_another_case(ctx):
    return kt.Work(run=lambda: SHARED.sum(), expect=lambda: SHARED.size * 1.5)


@kt.kernel
def check_works_only_once(ctx):
    x, answers = ctx.random(1000), []
    answers.append(x + x)
    return kt.Work(run=lambda: 2 * x, reset=list, check=lambda out: (out == answers.pop()).all())


@kt.kernel
def named_outputs(ctx):
    x = ctx.random(1000)
    return kt.Work(
        run=lambda: {"twice": 2 * x, "ends": (x[0], x[-1])},
        expect=lambda: {"ends": [x[0], x[-1]], "twice": x + x},
    )


@kt.kernel
def waits_for_its_threads(ctx):
    rows, pool = np.ones((4, 1000)), ThreadPoolExecutor(2)
    return kt.Work(run=lambda: list(pool.map(np.sum, rows)), expect=lambda: rows.sum(axis=1))


@kt.kernel(n=[64, 1024])
def near_the_peak(ctx, n):
    a = ctx.random(n, n, dtype="float32")
    return kt.Work(run=lambda: a @ a, expect=lambda: a @ a, flops=2 * n**3, bytes=3 * a.nbytes)


@kt.kernel
def torch_backward(ctx):
    weights = tensor(ctx, N, N).requires_grad_()
    loss = (weights * weights).sum()

    def run():
        weights.grad = None
        loss.backward(retain_graph=True)
        return weights.grad

    return kt.Work(run=run, expect=lambda: 2 * weights)


@kt.kernel
def torch_copy_of_the_input(ctx):
    x = tensor(ctx, LENGTH)
    narrow = x.bfloat16()
    return kt.Work(run=lambda: narrow * 2, expect=lambda: x.bfloat16() * 2)


@kt.kernel
def torch_dropout(ctx):
    x = tensor(ctx, LENGTH)
    return kt.Work(
        run=lambda: x * x.new_empty(LENGTH).bernoulli_(0.5),
        check=lambda out: abs(float((out == 0).double().mean()) - 0.5) < 0.02,
    )


@kt.kernel(backends="cuda")
def torch_graph_replay(ctx):
    import torch

    x, graph = tensor(ctx, LENGTH), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = 2 * x
    return kt.Work(run=lambda: graph.replay() or out, expect=lambda: x + x)


@kt.kernel(backends="cuda")
def triton_autotuned(ctx):
    x, double = tensor(ctx, LENGTH), triton_kernels().tuned_double

    def run():
        out = x.new_empty(LENGTH)
        double[lambda choice: (LENGTH // choice["BLOCK"],)](x, out, LENGTH)
        return out

    return kt.Work(run=run, expect=lambda: x + x)


@kt.kernel(backends="cuda")
def triton_atomics(ctx):
    x, total = tensor(ctx, LENGTH), triton_kernels().total

    def run():
        out = x.new_zeros(1)
        total[(LENGTH // 256,)](x, out, BLOCK=256)
        return out

    return kt.Work(run=run, expect=lambda: x.sum().reshape(1))


@kt.kernel(backends="cuda")
def synchronises_inside(ctx):
    x = ctx.random(LENGTH)
    return kt.Work(run=lambda: x[x > 0], expect=lambda: x[ctx.xp.flatnonzero(x > 0)])
