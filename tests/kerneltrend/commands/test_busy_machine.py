"""A run beside other work says so. The system's counters are replaced, so no load matters."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from collector.system import other_work
from support import QUICK

# For the command and its workers: every core seems to be at work, twice over.
FULL = """
    import time, types, psutil

    def cpu_times(percpu):
        core = types.SimpleNamespace(user=2 * time.monotonic(), nice=0, system=0)
        return [core] * 4096

    psutil.cpu_times = cpu_times
"""
SPIN = "import time\nwhile time.process_time() < 0.3: pass\n"


@pytest.fixture
def busy(project, tmp_path):
    project.write("../hooks/sitecustomize.py", FULL)
    path = f"{tmp_path / 'hooks'}:{os.environ.get('PYTHONPATH', '')}"
    project.variables |= {"PYTHONPATH": path, other_work.IGNORING: ""}
    project.suite("""
        @kt.kernel(n=[1, 2])
        def rest(ctx, n):
            time.sleep(0.3)
            return kt.Work(run=lambda: 1, metrics={"items": 3})
    """)
    project.write(
        "kerneltrend.toml",
        "[suites.program]\nresult = 'number'\ncommand = \"sh -c 'sleep 0.4; echo 3 ms'\"",
    )
    project.commit()
    return project


def marked(project):
    return {(row.kernel, row.metric) for row in project.rows() if "busy=" in str(row.telemetry)}


def test_times_are_marked_with_one_warning(busy):
    done = busy("run", "bench.py", "program", *QUICK)
    assert done.stderr.count("busy with other work") == 1 and done.stdout.count("busy)") == 3
    assert marked(busy) == {("rest", "time"), ("program", "time")}


def test_so_are_both_sides_of_a_comparison(busy):
    done = busy("compare", "HEAD", ".", "--run", "--suite", "program", "--time-limit", "1")
    assert done.stderr.count("busy with other work") == 1
    assert ["busy=" in row.telemetry for row in busy.rows()] == [True, True]


@pytest.fixture
def machine(monkeypatch):
    """Sets the number of cores, and what tells the seconds of work on them all."""
    monkeypatch.delenv(other_work.IGNORING)

    def set_up(cores, seconds):
        def cpu_times(percpu):
            return [SimpleNamespace(user=seconds() / cores, nice=0, system=0)] * cores

        monkeypatch.setattr(other_work, "scheduling", lambda: (0, set(range(cores))))
        monkeypatch.setattr(psutil, "cpu_times", cpu_times)

    return set_up


@pytest.mark.parametrize(
    ("cores", "used", "is_busy"), [(64, 2, False), (64, 60, True), (2, 2, True)]
)
def test_it_goes_by_the_share_of_the_cores(machine, cores, used, is_busy):
    machine(cores, lambda: used * time.monotonic())
    others = other_work.OtherWork()
    time.sleep(0.2)
    assert others.was_busy(0) is is_busy


def test_our_own_processes_are_no_other_work(machine):
    spent = [0.0]
    machine(1, lambda: spent[0])
    others = other_work.OtherWork()
    subprocess.run([sys.executable, "-c", SPIN], check=True)
    spent[0] += 0.3
    assert others.was_busy(0) is False
    with subprocess.Popen(
        [sys.executable, "-uc", SPIN + "print(); input()"], stdin=-1, stdout=-1
    ) as child:
        child.stdout.readline()
        spent[0] += 0.3
        assert others.was_busy(0) is False
        child.communicate(b"\n")


def test_nor_is_another_shard(machine):
    spent = [0.0]
    machine(1, lambda: spent[0])
    # Started by a shell that ends at once, so it is no child of ours.
    code = "input()\n" + SPIN + "print(); input()"
    words = [sys.executable, "-uc", code, "kerneltrend", "--shard", "2/2"]
    script = 'exec 3<&0; "$@" <&3 &'
    with subprocess.Popen(["sh", "-c", script, "sh", *words], stdin=-1, stdout=-1) as shell:
        shell.wait()
        others = other_work.OtherWork(among_shards=True)
        os.write(shell.stdin.fileno(), b"\n")
        shell.stdout.readline()
        spent[0] += 0.3
        assert others.was_busy(0) is False
        os.write(shell.stdin.fileno(), b"\n")
