import re

import pytest

from support import QUICK, levels

# Sleeps stand for work, so that the right speed-up is known.
SUITE = """
import library

def waiting(seconds, x):
    time.sleep(seconds)
    return 2 * x

@kt.kernel
def double(ctx):
    x = ctx.random(8)
    return kt.Work(
        run=lambda: waiting(library.OWN, x),
        expect=lambda: x + x,
        against={"slow": lambda: waiting(library.OTHER, x)},
    )
"""
FAULTY = """
def never():
    raise kt.Skip("no library")

def spoiling(x):
    x[:] = 0
    return x

@kt.kernel
def double(ctx):
    x, out = ctx.random(8), np.empty(8)
    return kt.Work(
        run=lambda: np.multiply(x, 2, out=out),
        expect=lambda: x + x,
        against={
            "wrong": lambda: 3 * x,
            "raises": lambda: 1 / 0,
            "crashes": os.abort,
            "hangs": lambda: time.sleep(99),
            "skips": never,
            "spoils": lambda: spoiling(x),
            "idle": lambda: out,
            "right": lambda: x + x,
        },
    )
"""


def with_times(project, own, other):
    project.write("library.py", f"OWN, OTHER = {own}, {other}\n")
    return project.commit()


def test_a_speed_up_is_stored_beside_the_time(project):
    project.suite(SUITE)
    with_times(project, 0.01, 0.04)
    shown = project("run", "bench.py", "--rounds", "2", "--budget", "0.2").stdout
    rows = {row.metric: row for row in project.rows()}
    speedup = rows["speedup_vs_slow"]
    assert set(rows) == {"time", "speedup_vs_slow"} and len(speedup.rounds) == 2
    assert (speedup.unit, speedup.better, speedup.checked) == ("×", "higher", True)
    assert 2 < speedup.value < 5 and speedup.version == rows["time"].version
    assert re.search(r"double +slow +vs slow\n.* ms .* ms +\d\.\d\d×", shown)
    assert "faster than slow" in shown
    assert "vs slow" in project("run", "bench.py", "--in-process", "--budget", "0.01").stdout


def test_a_faulty_baseline_costs_only_its_own_figure(project):
    project.suite(FAULTY)
    project.commit()
    shown = project("run", "bench.py", *QUICK, "--timeout", "3").stdout
    rows = {row.metric.removeprefix("speedup_vs_"): row for row in project.rows()}
    assert {name: row.status for name, row in rows.items()} == {
        "time": "ok", "right": "ok", "wrong": "wrong", "spoils": "wrong", "idle": "wrong",
        "raises": "error", "crashes": "error", "hangs": "timeout", "skips": "skipped",
    }  # fmt: skip
    assert rows["time"].checked and rows["right"].checked
    assert rows["raises"].reason.startswith("the baseline raises: ZeroDivisionError")
    assert "wrong: bench/double[backend=cpu,threads=1] speedup_vs_wrong" in shown
    changes = project.json("changes")
    assert all(each["bisect"] is None for each in changes)
    assert len({each["finding"] for each in changes}) == len(changes) == 6
    project("build")
    assert "baseline failing" in (project.root / "site/badge.svg").read_text()


def test_a_kernel_that_remembers_its_answer_has_a_doubtful_speed_up(project):
    project.suite("""
        @kt.kernel
        def double(ctx):
            x = ctx.random(4096)
            answer = 2 * x
            return kt.Work(run=lambda: answer, expect=lambda: x + x, against={"honest": lambda: x + x})
    """)
    shown = project("run", "bench.py", *QUICK).stdout
    assert all(row.reason and not row.checked for row in project.rows())
    assert "doubtful against honest" in shown and "faster than" not in shown


@pytest.mark.parametrize("against", ["[sum]", "{'a': 1}", "{' ': sum}"])
def test_against_must_name_functions(project, against):
    project.suite(f"@kt.kernel\ndef k(ctx): return kt.Work(run=list, against={against})")
    (row,) = project.measure(status=1)
    assert "against must name functions" in row.reason


def test_the_gate_and_bisect_follow_a_speed_up_and_say_who_moved(project):
    project.suite(SUITE)
    project.write("kerneltrend.toml", 'budget = 0.02\nsuites.bench.path = "bench.py"')
    base = with_times(project, 0.002, 0.012)
    head = with_times(project, 0.002, 0.004)
    rows = project.json("compare", base, head, "--run", "--fail-on-regression", status=1)["rows"]
    (slower,) = (row for row in rows if row["verdict"] == "slower")
    assert slower["metric"] == "speedup_vs_slow"
    assert re.match(r"slow got [\d.]+× faster, and the kernel's own time stayed", slower["note"])
    found = project.json("bisect", "double", base, head, "--metric", "speedup_vs_slow")
    assert found["suspects"] == [head]


def test_a_baseline_that_breaks_does_not_fail_the_gate(project):
    hashes = project.commits(2)
    header = "commit,machine,suite,kernel,params,value,unit,metric,status"
    figures = ["1,s,time,ok", "2,×,speedup_vs_a,ok", "1,s,time,ok", ",×,speedup_vs_a,error"]
    project.import_rows([f"{hashes[i // 2]},m,s,k,,{x}" for i, x in enumerate(figures)], header)
    rows = project.json("compare", *hashes, "--fail-on-regression", status=4)["rows"]
    assert [row["verdict"] for row in rows if row["metric"] != "time"] == ["unsure"]


RULE = '[[rule]]\nbaseline = { impl = "torch" }\n'


def test_a_rule_compares_imported_rates(project):
    project.write("kerneltrend.toml", RULE)
    project.commit()
    project.write("softmax.csv", "N,Triton,torch\n256,100.1,400.4\n4096,800.4,200.1\n")
    shown = project("import", "softmax.csv", "--unit", "GB/s").stdout
    assert re.search(
        r"N=256 +100 GB/s +400 GB/s +0\.250×\n +N=4096 +800 GB/s +200 GB/s +4\.00×", shown
    )
    assert "the lead changes near N=1,000" in shown


@pytest.mark.parametrize(
    ("own", "other", "mover"),
    [
        (2.0, 4.0, r"the kernel got 2.0× slower, and torch stayed"),
        (1.0, 2.0, r"torch got 2.0× faster, and the kernel's own time stayed"),
        (2.0, 2.0, r"the kernel got 2.0× slower, and torch 2.0× faster"),
    ],
)
def test_a_ruled_speed_up_has_findings_that_say_who_moved(project, own, other, mover):
    hashes = project.commits(40)
    project.write("kerneltrend.toml", RULE)
    ours = levels((1.0, 20), (own, 20), noise=0.001)
    theirs = levels((4.0, 20), (other, 20), seed=1, noise=0.001)
    theirs[7] = None
    project.import_history(hashes, {"k,impl=ours": ours, "k,impl=torch": theirs})
    changes = project.json("changes")
    (change,) = (each for each in changes if each["metric"] == "speedup_vs_torch")
    assert (change["commit"], change["verdict"], change["bisect"]) == (
        hashes[20],
        "regression",
        None,
    )
    assert change["ratio"] == pytest.approx(other / own / 4, rel=0.01)
    assert re.sub(r"(9\d|100)\.\d%", "2.0×", change["mover"]) == mover
    rows = project.json("compare", hashes[19], hashes[20])["rows"]
    (note,) = (row["note"] for row in rows if row["metric"] == "speedup_vs_torch")
    assert re.sub(r"(9\d|100)\.\d%", "2.0×", note) == mover
    assert len({each["finding"] for each in changes if each["params"]["impl"] == "ours"}) == 1


def test_a_slow_runner_cancels_out_of_a_ruled_speed_up(project):
    hashes = project.commits(60)
    project.write("kerneltrend.toml", RULE)
    runner = levels((1.0, 60), noise=0.2)
    ours = [a * b for a, b in zip(runner, levels((1.0, 30), (1.08, 30), seed=1), strict=True)]
    project.import_history(hashes, {"k,impl=ours": ours, "k,impl=torch": runner})
    (change,) = project.json("changes")
    assert (change["metric"], change["commit"]) == ("speedup_vs_torch", hashes[30])
    assert "too noisy to tell" in change["mover"]


def test_a_mistyped_baseline_is_told(project):
    project.write("kerneltrend.toml", RULE)
    project.import_history(project.commits(1), {"k,impl=ours": [1], "k,impl=Torch": [2]})
    assert "baseline 'impl=torch' matches no stored case" in project("changes").stderr


@pytest.mark.parametrize("value", ['"torch"', "{}", "{ a = 1, b = 2 }", "{ a = [1, 2] }"])
def test_a_rule_names_one_parameter(project, value):
    project.write("kerneltrend.toml", f"[[rule]]\nbaseline = {value}\n")
    assert "rule.baseline must be one parameter" in project("list", "gemm", status=2).stderr


@pytest.mark.gpu
def test_on_a_gpu_both_sides_get_one_timer(project):
    project.suite("""
        @kt.kernel
        def double(ctx):
            x = ctx.random(1 << 24)
            def waits():
                y = x + x
                ctx.xp.cuda.Device().synchronize()
                return y
            against = {"twice": lambda: (x + x, x + x)[1], "waits": waits}
            return kt.Work(run=lambda: x + x, expect=lambda: 2 * x, against=against)
    """)
    rows = {row.metric: row for row in project.measure("--backend", "cuda", "--budget", "0.2")}
    twice, waits = rows["speedup_vs_twice"], rows["speedup_vs_waits"]
    assert (twice.timer, waits.timer) == ("gate", "events") and twice.checked
    assert twice.value == pytest.approx(2, rel=0.1) and 1 < waits.value < 1.6
