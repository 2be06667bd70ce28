"""The manual's job scripts, made small, on a real Slurm cluster."""

import re
import shlex
from importlib.util import find_spec

import numpy as np
import pytest
import slurm_cluster
from synthetic_cluster import iteration_times, write_log

from support import COMMAND, QUICK, ROOT, needs

NODES_SCRIPT, SHARDS_SCRIPT = re.findall(
    r"```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL
)


@pytest.fixture(scope="module")
def slurm():
    with slurm_cluster.running() as cluster:
        command = cluster.folder / "bin" / "kerneltrend"
        command.parent.mkdir()
        command.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
        command.chmod(0o755)
        cluster.variables["PATH"] = f"{command.parent}:{cluster.variables['PATH']}"
        yield cluster


@pytest.fixture
def cases(project):
    project.suite("kt.kernel(name='k', n=range(8))(lambda ctx, n: kt.Work(run=list))")
    project.commit()
    return sorted(f"bench/k[backend=cpu,n={n},threads=1]" for n in range(8))


def shrunk(script, replacements):
    for old, new in {"#!/bin/bash": "#!/bin/bash -e", **replacements}.items():
        assert old in script
        script = script.replace(old, new)
    return script


def listed(log):
    return sorted(re.findall(r"^bench/.*", log, re.MULTILINE))


def test_a_healthy_clusters_exclude_file_does_not_stop_the_next_step(project, slurm):
    needs(
        find_spec("mpi4py") and "pmix_v" in slurm("srun", "--mpi=list").stdout, "mpi4py with PMIx"
    )
    script = shrunk(NODES_SCRIPT, {
        "--nodes=40 --ntasks-per-node=48": "--nodes=3 --ntasks-per-node=1",
        "--cpu-bind=cores kerneltrend nodes run": "kerneltrend nodes run --flops 1e5 --iterations 5",
        "--num-nodes 36": "--ranks-per-node 4",  # so no node has enough slow ranks
        "--nodes=36 --ntasks=1728": "--nodes=3",
        "./simulation": "printenv SLURMD_NODENAME",
    })  # fmt: skip
    log = slurm.batch(project, script)
    assert "of 3 ranks on mycluster" in log and "slow.txt is empty" in log
    assert sorted(log.splitlines()[-3:]) == slurm_cluster.NODES
    nodes = project.json("nodes", "report")["nodes"]
    assert sorted(node["node"] for node in nodes) == slurm_cluster.NODES


def test_slurm_leaves_out_the_nodes_of_the_exclude_file(project, slurm):
    times = iteration_times(3, 4, np.random.default_rng(0), {0: 2})
    log = write_log(project.root / "log", times, 4)
    log.write_text(re.sub(r"node(\d)", lambda found: f"n{int(found[1]) + 1}", log.read_text()))
    project("nodes", "report", "log", "--exclude-file", "slow.txt")
    where = ("--nodes=2", "--exclude=./slow.txt", "printenv", "SLURMD_NODENAME")
    assert sorted(slurm("srun", *where, folder=project.root).stdout.split()) == ["n2", "n3"]
    project("nodes", "report", "log", "--num-nodes", "1", "--exclude-file", "slow.txt")
    [kept] = project.json("nodes", "report", "log", "--num-nodes", "1")["hosts"]
    option = re.search(r"--exclude=\S*\(.*?\)\S*", NODES_SCRIPT)[0]
    step = f"srun --nodes=1 {option} printenv SLURMD_NODENAME"
    assert slurm("bash", "-c", step, folder=project.root).stdout.split() == [kept]


def test_automatic_shards_on_three_nodes_measure_each_case_once(project, slurm, cases):
    script = shrunk(SHARDS_SCRIPT, {
        "--nodes=4 --ntasks-per-node=4 --gpus-per-node=4": "--nodes=3 --ntasks-per-node=1",
        "solver --size large --backend cuda": f"bench.py {' '.join(QUICK)}",
        "$HOME/results": "$PWD/results",
        "mktemp -d": "mktemp -d -p .git",
    })  # fmt: skip
    assert "Pulled 3 runs" in slurm.batch(project, script)
    assert sorted(f"bench/k[{row.params.replace(';', ',')}]" for row in project.rows()) == cases


def test_a_job_array_shares_the_cases(project, slurm, cases):
    option = re.search(r'--shard "\$SLURM_ARRAY.*?"', (ROOT / "docs/clusters.md").read_text())[0]
    script = f"#!/bin/sh\nkerneltrend list bench.py {option}\n"
    log = slurm.batch(project, script, "--array=1-3")
    assert listed(log) == cases and "8 cases" not in log
    log = slurm.batch(project, "#!/bin/sh\nkerneltrend list bench.py --shard auto\n", "--array=1")
    assert listed(log) == cases and option in log


def test_a_batch_script_is_no_shard_even_if_a_task_submitted_it(project, slurm, cases):
    step = slurm("srun", "--ntasks=2", "--label", "env").stdout
    inherited = dict(re.findall(r"^1: (SLURM_\w+)=(.*)", step, re.MULTILINE))
    assert inherited["SLURM_STEP_NUM_TASKS"] == "2"
    script = "#!/bin/sh\nkerneltrend list bench.py --shard auto\n"
    log = slurm.batch(project, script, "--ntasks=2", variables=inherited)
    assert listed(log) == cases and "takes every case" in log
