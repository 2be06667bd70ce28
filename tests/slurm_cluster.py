"""A real Slurm cluster on the loopback address, run from a scratch folder."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from support import has_ended, needs, wait_until

NODES = ["n1", "n2", "n3"]
_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
_MARK = "KERNELTREND_TEST_CLUSTER"  # in the environment of every daemon and job


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
        own = {"PATH": _PATH, "SLURM_CONF": str(folder / "slurm.conf"), _MARK: str(folder)}
        self.variables = inherited | own

    def __call__(self, *command, folder=None, status=0, variables=None):
        done = subprocess.run(
            list(map(str, command)), cwd=folder or self.folder, text=True,
            env=self.variables | (variables or {}),
            stdin=subprocess.DEVNULL, capture_output=True, timeout=200,
        )  # fmt: skip
        assert status in (None, done.returncode), f"{done.stdout}\n{done.stderr}\n{self.logs()}"
        return done

    def batch(self, project, script, *options, variables=None):
        """What the job printed, once it has ended well."""
        file = project.write(".git/job.sh", script)
        log = project.root / ".git" / "job.log"
        log.unlink(missing_ok=True)
        streams = ("--output", log, "--open-mode=append")
        submit = ("sbatch", "--parsable", *streams, *options, file)
        job = self(*submit, folder=project.root, variables=variables).stdout.strip()
        # `sbatch --wait` looks at ever longer intervals.
        wait_until(lambda: not self("squeue", "--noheader", "--jobs", job).stdout, 200)
        states = self("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job)
        assert set(states.stdout.split()) == {"COMPLETED"}, log.read_text()
        return log.read_text()

    def logs(self):
        return "\n".join(file.read_text()[-1500:] for file in self.folder.glob("*.log"))

    def start(self, *command):
        with (self.folder / f"{command[0]}.log").open("a") as log:
            # Should pytest be killed, the daemon ends with it.
            return subprocess.Popen(
                ["setpriv", "--pdeathsig", "TERM", *command],
                cwd=self.folder, env=self.variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            )  # fmt: skip

    def stop(self):
        """slurmstepd and the jobs leave their parents, so they go by their folder or environment."""
        own = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                works_here = Path(process.cwd()).is_relative_to(self.folder)
                if works_here or process.environ().get(_MARK) == str(self.folder):
                    own += [process, *process.children(recursive=True)]
        for process in own:
            with suppress(psutil.Error):
                process.kill()
        wait_until(lambda: all(has_ended(process.pid) for process in own))


@contextmanager
def running():
    needs(
        all(shutil.which(x, path=_PATH) for x in ("munged", "slurmctld", "slurmd", "srun")), "Slurm"
    )
    with ExitStack() as stack:
        # pytest's own folders are too long for a socket's name.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        cluster, daemons = Cluster(folder), []
        stack.callback(lambda: [each.wait(30) for each in daemons])
        stack.callback(cluster.stop)
        (folder / "slurm.conf").write_text(_settings(folder))
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        options = (f"--{option}={folder / name}" for option, name in files.items())
        daemons.append(cluster.start("munged", "--foreground", "--force", *options))
        wait_until((folder / "munge").exists)
        daemons.append(cluster.start("slurmctld", "-D", "-i"))
        daemons += [cluster.start("slurmd", "-D", "-N", node) for node in NODES]

        def is_up():
            assert all(each.poll() is None for each in daemons), cluster.logs()
            states = cluster("sinfo", "--noheader", "--Node", "--format=%T", status=None).stdout
            return states.split() == ["idle"] * len(NODES)

        wait_until(is_up)
        yield cluster


def _settings(folder):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
        controller, *ports = (each.getsockname()[1] for each in sockets)
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    nodes = "\n".join(
        f"NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs=2"
        for name, port in zip(NODES, ports, strict=True)
    )
    return f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
{nodes}
PartitionName=all Nodes=ALL Default=YES MaxTime=5 State=UP
"""
