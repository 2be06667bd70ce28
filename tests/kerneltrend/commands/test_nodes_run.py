"""`nodes run` and `run --shard`, under a real mpirun."""

import os
import shlex
import shutil
import subprocess
from importlib.util import find_spec

import duckdb
import pytest

from collector.backends import backend_class
from collector.cluster.launcher import placement
from collector.cluster.sections import with_gpus_told_apart
from collector.cluster.sensors import core_reading
from results_db.model.cluster_runs import ClusterRun, RankResult, Reading
from results_db.model.cluster_sections import USUAL_SECTION
from results_db.model.records import Machine, now
from results_db.store.cluster_runs import add_cluster_results
from support import COMMAND, QUICK, Sandbox, needs

TINY = ["--flops", "1e5", "--iterations", "5"]


def mpirun(project, *arguments, ranks=2, before="", options=("--bind-to", "none")):
    """`before` is shell code that each rank runs first, with its number in $R."""
    needs(shutil.which("mpirun") and find_spec("mpi4py"), "Open MPI with mpi4py")
    script = (
        f"R=$OMPI_COMM_WORLD_RANK; {before}\nexec $PIN {shlex.join([*COMMAND, *arguments])} $MORE"
    )
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return subprocess.run(
        ["mpirun", "--oversubscribe", *options, "-n", str(ranks), "sh", "-c", script],
        cwd=project.root, env=os.environ | as_root, capture_output=True, text=True, timeout=200,
    )  # fmt: skip


def stored(project, query):
    with duckdb.connect(project.store, read_only=True) as db:
        return db.execute(query).fetchall()


@pytest.mark.alone
def test_a_rank_with_rivals_on_its_core_is_named_and_left_out_of_the_hostfile(project):
    cores = sorted(os.sched_getaffinity(0))
    needs(len(cores) > 1, "a second core")
    spin = [
        "taskset",
        "-c",
        str(cores[1]),
        "sh",
        "-c",
        "until [ -e go ]; do sleep 0.1; done; while :; do :; done",
    ]
    rivals = [subprocess.Popen(spin, cwd=project.root) for _ in range(2)]
    before = f"""
        (until [ -e .kerneltrend/results.duckdb ]; do sleep 0.1; done; touch go) &
        PIN="taskset -c {cores[0]}"; export SLURMD_NODENAME=localhost
        [ $R = 0 ] || {{ PIN="taskset -c {cores[1]}"; SLURMD_NODENAME=busy; }}"""
    try:
        done = mpirun(
            project, "nodes", "run", "--flops", "2e6", "--iterations", "100", before=before
        )
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert done.returncode == 0, done.stderr
    found = project.json("nodes", "report", "--benchmark", "level1", "--hostfile", "hosts")
    assert (found["slow_ranks"], found["slow_nodes"]) == ([1], ["busy"])
    assert stored(
        project, "SELECT count(*), min(len(times)), count(socket) FROM cluster_ranks"
    ) == [(16, 100, 16)]
    taken = mpirun(project, "--version", ranks=1, options=["--hostfile", "hosts"])
    assert taken.stdout.startswith("kerneltrend"), taken.stderr


def test_without_a_launcher_it_is_one_rank_and_the_run_travels(project, tmp_path):
    assert "of 1 rank" in project("nodes", "run", *TINY, "--machine", "hpc").stderr
    found = project.json("nodes", "report")
    assert found["ranks"] == 1 and "nothing to be compared with" in found["notes"][0]
    project("sync", tmp_path / "shared")
    other = Sandbox(tmp_path / "other", repository=False)
    assert "Pulled 1 run and pushed 0" in other("sync", tmp_path / "shared").stdout
    assert other.json("nodes", "report", found["source"].split()[1]) == found
    assert "no cluster run of 'x'" in other("nodes", "report", "--machine", "x", status=2).stderr


@pytest.mark.parametrize(
    ("rank", "fault", "message"),
    [
        (1, "return lambda: numpy.ones(1)", "rank 1 on n1 failed while measuring level1 double: level1 double gave a wrong"),
        (1, "time.sleep(1000)", "rank 1 on n1 did not finish"),
        (0, "time.sleep(1000)", "rank 0 on n0 did not finish"),
    ],
)  # fmt: skip
def test_a_failing_rank_ends_the_job_with_its_name(project, rank, fault, message):
    project.write("faulty/sitecustomize.py", f"""
        import time, numpy, collector.suites.libraries.cpu as library
        def dot(*_):
            {fault}
        library.dot = dot
    """)  # fmt: skip
    before = f"export SLURMD_NODENAME=n$R; [ $R != {rank} ] || export PYTHONPATH=faulty:$PYTHONPATH"
    timeout = ["--timeout", "2"] if "sleep" in fault else []
    done = mpirun(project, "nodes", "run", *TINY, *timeout, before=before)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_a_launcher_that_mpi_does_not_know_is_an_error_not_many_lone_ranks(project):
    needs(find_spec("mpi4py"), "mpi4py")
    project.variables = {
        "MV2_COMM_WORLD_" + k: v for k, v in (("RANK", "1"), ("SIZE", "4"), ("LOCAL_RANK", "1"))
    }
    assert "one of 4 to the launcher, but of 1 to MPI" in project("nodes", "run", status=3).stderr


@pytest.mark.gpu
def test_nodes_run_on_the_gpu(project):
    done = mpirun(project, "nodes", "run", "--backend", "cuda", "--iterations", "20")
    assert done.returncode == 0, done.stderr
    assert stored(
        project, "SELECT count(*), count(celsius), count(clock_mhz) FROM cluster_ranks"
    ) == [(16, 16, 16)]
    assert 20e-6 < project.json("nodes", "report")["reference"] < 1


SUITE = """
    @kt.kernel(n=range({}))
    def k(ctx, n):
        return kt.Work(run=lambda: n)
"""


def test_each_case_has_one_shard_and_keeps_it_when_others_are_added(project):
    def shards():
        return [
            set(project("list", "bench.py", "--shard", f"{i}/3").stdout.split()) for i in (1, 2, 3)
        ]

    project.suite(SUITE.format(60))
    before, everything = shards(), project("list", "bench.py").stdout.split()
    assert sorted(case for shard in before for case in shard) == sorted(everything)
    assert all(10 < len(shard) < 30 for shard in before)
    project.suite(SUITE.format(90))
    assert all(old < new for old, new in zip(before, shards(), strict=True))
    assert "I from 1 to N" in project("list", "bench.py", "--shard", "0/3", status=2).stderr


def test_automatic_shards_meet_through_sync(project, backend):
    project.suite(SUITE.format(8))
    project.commit()
    options = ["run", "bench.py", *QUICK, "--backend", backend]
    done = mpirun(project, *options, "--shard", "auto", before='MORE="--db rank$R.duckdb"')
    assert done.returncode == 0, done.stderr
    for rank in range(2):
        project("sync", "./shared", "--only", "push", "--db", f"rank{rank}.duckdb")
    assert "Pulled 2 runs" in project("sync", "./shared").stdout
    listed = project("list", "bench.py", "--backend", backend).stdout.split()
    timed = [row.params.replace(";", ",") for row in project.rows() if row.metric == "time"]
    assert sorted(f"bench/k[{params}]" for params in timed) == sorted(listed)


def test_shards_of_past_commits_add_up_and_an_empty_one_is_no_error(project):
    project.suite(SUITE.format(1))
    project.commit()
    printed = [project("run", "bench.py", *QUICK, "--shard", f"{i}/2").stderr for i in (1, 2)]
    assert sum("no case falls to shard" in text for text in printed) == len(project.rows()) == 1
    project.suite(SUITE.format(12))
    project.commit()
    for shard in ("1/2", "2/2"):
        project("run", "bench.py", *QUICK, "--commits", "HEAD~..HEAD", "--shard", shard)
    assert len(project.rows()) == 13 and len({row.run for row in project.rows()}) == 3


def test_slurms_tasks_get_their_share_and_gpu_but_a_batch_script_is_one(monkeypatch):
    job = {"JOB_ID": 5, "NTASKS": 8, "PROCID": 6, "LOCALID": 2}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert placement() is None
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "7")
    for of_no_task in ("-5", "4294967290"):  # a batch script in Slurm 26.05, and salloc's shell
        monkeypatch.setenv("SLURM_STEP_ID", of_no_task)
        assert placement() is None
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    assert placement() == (6, 7, 2)
    for visible, device in (("0,1,2,3", 2), ("GPU-5e1f", 0)):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert backend_class("cuda").device_for_rank(2) == device
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-a,MIG-b,MIG-c")
    assert backend_class("cuda").device_for_rank(2) == 0
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "MIG-c"


def test_one_slow_gpu_names_its_node_though_every_task_sees_device_0(project):
    results = []
    for rank in range(32):
        times = [(1.3 if rank == 6 else 1) + step / 1000 for step in range(5)]
        reading = Reading(f"n{rank // 4}", 0, 0, 90 if rank == 6 else 50)
        results.append((RankResult(USUAL_SECTION, rank, reading, times), f"bus {rank % 4}"))
    run = ClusterRun("abcd", now(), Machine("m"), "cuda", 1, 5, "")
    add_cluster_results(project.store, run, with_gpus_told_apart(results))
    found = project.json("nodes", "report")
    assert found["slow_nodes"] == ["n1"] and [hot["core"] for hot in found["hot_cores"]] == [2]


@pytest.mark.parametrize(
    ("chips", "label"),
    [(["coretemp.0", "coretemp.1"], "Core 4"), (["0000:00:18.3", "0000:00:19.3"], "Tctl")],
)
def test_a_cores_sensors_are_read_from_sysfs(project, chips, label):
    for cpu in (0, 1):
        project.write(f"devices/system/cpu/cpu{cpu}/topology/physical_package_id", f"{cpu}\n")
        project.write(f"devices/system/cpu/cpu{cpu}/topology/core_id", "4\n")
        chip = f"class/hwmon/hwmon{9 + cpu}"
        project.write(f"{chip}/name", "k10temp\n" if label == "Tctl" else "coretemp\n")
        project.write(f"{chip}/temp2_label", label + "\n")
        project.write(f"{chip}/temp2_input", f"{50 + cpu}500\n")
        (project.root / chip / "device").symlink_to(project.root / "devices" / chips[cpu])
    project.write("devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "2400000\n")
    assert core_reading("n", 1, project.root) == ("n", 1, 4, 51.5, 2400)
    assert core_reading("n", 7, project.root) == ("n", None, None, None, None)
