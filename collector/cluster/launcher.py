"""What mpirun or srun tells a process of its place, through the environment."""

import os
import re
import socket
from contextlib import suppress
from typing import NamedTuple

from results_db.model.cluster_runs import NODE_NAME

# Rank, size and rank on the node. mpirun's come first, since it may itself run under Slurm.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
    ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
)
_FIRST_SPECIAL_STEP = 0xFFFF_FFF0


class Placement(NamedTuple):
    rank: int
    size: int
    local_rank: int


def placement() -> Placement | None:
    for names in _LAUNCHERS:
        values = [os.environ.get(name, "") for name in names]
        if all(map(str.isdecimal, values)) and ("SLURM_PROCID" not in names or _is_srun_task()):
            return Placement(*map(int, values))
    return None


def _is_srun_task() -> bool:
    """A batch script is told of all its job's tasks, though it is only one."""
    import psutil

    step = os.environ.get("SLURM_STEP_ID", "" if "SLURM_JOB_ID" in os.environ else "0")
    # Newer Slurm gives a batch script and salloc's shell ids of their own, just below 0.
    if not step.isdecimal() or int(step) >= _FIRST_SPECIAL_STEP:
        return False
    # In older Slurm, a script that a task submitted inherits that task's step. Only the title of
    # the daemon that started it tells.
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            if parent.name().startswith("slurmstepd"):
                return ".batch" not in " ".join(parent.cmdline())
    return True


def is_launched() -> bool:
    """Whether there may be other ranks. Some launchers leave it to MPI to say how many."""
    place = placement()
    return place.size > 1 if place else any(f"{k}_RANK" in os.environ for k in ("PMIX", "PMI"))


def is_bound(threads: int) -> bool:
    """Whether this process is kept to about its own cores, each of up to four hardware threads."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    return allowed <= 4 * threads


def node_name() -> str:
    """As the scheduler knows it, which need not be the host's name."""
    name = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    return name if re.fullmatch(NODE_NAME, name) else re.sub(r"[^A-Za-z0-9]", "_", name) or "_"
