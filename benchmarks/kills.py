"""`kill -9` at random moments of a command, and what it leaves.

python benchmarks/kills.py [KILLS [COMMAND]...]

The kills are shared out among the commands, by default `run`, `import`, `sync` and `build`.
`investigate` is killed again and again until it is through, and must then have stored just what
an undisturbed one does.

Half the kills hit the command alone, and half its whole process group.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from reporting import COMMAND, print_table, timed
from synthetic import write_history

import kerneltrend as kt
from collector.workspace.git import git
from results_db.model.decisions import Decisions
from results_db.store.explanations import stored_explanations

SERIES, COMMITS = 200, 8
SUITE = """
import kerneltrend as kt

@kt.kernel(n=[1, 2, 3])
def k(ctx, n):
    return kt.Work(run=lambda: n)
"""
INVESTIGATED = """
[suites.own]
build = "sh build.sh"
command = "sh program.sh {k}"
params = { k = ["twice", "fails", "false"] }
unit = "us"
"""
IDENTITY = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")


class Victim:
    def __init__(self, folder: Path) -> None:
        self.root, self.temp, self.origin = (folder / n for n in ("project", "temp", "origin.git"))
        self.temp.mkdir()
        git(folder, "init", "--bare", str(self.origin))
        git(folder, "init", "--initial-branch=main", str(self.root))
        git(self.root, "remote", "add", "origin", str(self.origin))
        (self.root / "bench.py").write_text(SUITE)
        git(self.root, "add", "bench.py")
        self.names = 0
        for _ in range(COMMITS):
            git(self.root, *IDENTITY, "commit", "--allow-empty", "-m", "A change")

    def prepared(self, name: str) -> list[str]:
        """The command, with something new for it to do."""
        self.names += 1
        commits = git(self.root, "rev-list", "HEAD").split()
        history = write_history(self.root / ".git/history.csv", SERIES, commits)
        machine = ["--machine", f"box{self.names}"]
        if name == "run":
            return ["run", "bench.py", "--commits", "HEAD~2..HEAD", "--rounds", "1", *machine]
        if name == "import":
            return ["import", str(history), *machine]
        if name == "sync":  # runs to push here, and others to pull
            other = ["--db", str(self.root / ".git" / f"other{self.names}.duckdb")]
            self.finish(["import", str(history), "--machine", f"far{self.names}", *other])
            self.finish(["sync", "--only", "push", *other])
        self.finish(["import", str(history), *machine])
        return [name]

    def start(self, arguments: list[str]) -> subprocess.Popen:
        return subprocess.Popen(
            [*COMMAND, *arguments], cwd=self.root, env=os.environ | {"TMPDIR": str(self.temp)},
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True,
        )  # fmt: skip

    def finish(self, arguments: list[str]) -> float:
        started, process = time.monotonic(), self.start(arguments)
        errors = process.communicate()[1]
        assert process.returncode == 0, f"{arguments} failed: {errors}"
        return time.monotonic() - started

    def results(self) -> Counter:
        frame = kt.load(self.root / ".kerneltrend/results.duckdb")
        return Counter(
            frame[["commit", "machine", "processor", "kernel", "params", "value"]].itertuples(
                index=False, name=None
            )
        )

    def site(self) -> dict[Path, bytes]:
        return {p: p.read_bytes() for p in (self.root / "site").rglob("*") if p.is_file()}

    def processes(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.temp):
                    found.append(process)
        return found

    def kill(self, name: str, after_s: float, whole_group: bool) -> bool:
        """Whether it was still running. Raises AssertionError if harm was done."""
        arguments = self.prepared(name)
        before, old_site = self.results(), self.site()
        with self.start(arguments) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(after_s)
            if was_running := process.poll() is None:
                (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        left_site, left = self.site(), self.results()
        assert before <= left, "a stored result was lost"
        assert not psutil.wait_procs(self.processes(), timeout=20)[1] or not self.processes()
        self.finish(arguments)
        after = self.results()
        assert left <= after and len({key[:-1] for key in after}) == after.total(), (
            "lost or doubled"
        )
        assert name != "import" or left in (before, after), "half a file was stored"
        assert left_site in (old_site, self.site()), "half a site was left"
        if name == "sync":
            assert len(git(self.origin, "ls-tree", "-r", "kerneltrend-data").splitlines()) == len(
                set(kt.load(self.root / ".kerneltrend/results.duckdb").run)
            )
        return was_running

    def litter(self) -> list[object]:
        """What is left once each command has had some work again."""
        for name in ("run", "build"):
            self.finish(self.prepared(name))
        worktrees = git(self.root, "worktree", "list").splitlines()[1:]
        return [
            *self.temp.iterdir(),
            *self.root.rglob("*scratch*"),
            *self.root.glob(".git/*crash*"),
            *worktrees,
            *self.processes(),
        ]


def kill_often(folder: Path, name: str, kills: int, chance: random.Random) -> None:
    victim = Victim(folder)
    victim.finish(victim.prepared("build"))
    seconds = victim.finish(victim.prepared(name))
    while kills:
        if victim.kill(name, chance.uniform(0.2, 1) * seconds, whole_group=kills % 2 == 0):
            kills -= 1
        else:  # it had ended, so it is quicker now than when it was timed
            seconds = victim.finish(victim.prepared(name))
    assert not (litter := victim.litter()), litter


class Investigated(Victim):
    """Two culprits in one range, a commit that does not build, a failure and a false step."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        (self.root / "kerneltrend.toml").write_text(INVESTIGATED)
        for at in range(33):
            figures = {
                "twice": f"echo {1000 + 300 * (at >= 17) + 300 * (at >= 19) + at % 3}",
                "fails": "false" if at >= 27 else "echo 1000",
                "false": f"echo $((({1000 + at % 3}) * ${{LOAD:-1}}))",
            }
            cases = "".join(f"{name}) {line};; " for name, line in figures.items())
            (self.root / "program.sh").write_text(f"case $1 in {cases}esac")
            (self.root / "build.sh").write_text("false" if at == 26 else "true")
            git(self.root, "add", "--all")
            git(self.root, *IDENTITY, "commit", "-m", f"Change {at}")
        run = [*COMMAND, "run", "--every", "4", "--rounds", "1", "--commits"]
        timed([*run, "HEAD~33..HEAD~12"], self.root)
        timed(["env", "LOAD=2", *run, "HEAD~12..HEAD"], self.root, worst_status=1)
        self.store = self.root / ".kerneltrend/results.duckdb"
        self.history = self.store.read_bytes()

    def start_over(self) -> None:
        self.store.write_bytes(self.history)
        shutil.rmtree(os.environ["XDG_CACHE_HOME"])

    def stored(self) -> Counter:
        """Every result and explanation, without what differs between two investigations."""
        frame = kt.load(self.store)
        frame["telemetry"] = frame.telemetry.fillna("").str.replace("busy=true;?", "", regex=True)
        rows = frame[["commit", "params", "purpose", "status", "telemetry"]].itertuples(index=False)
        explanations = stored_explanations(self.store, Decisions())
        return Counter(map(tuple, rows)) + Counter(x.head_commit for x in explanations)

    def changes(self) -> list[tuple[object, ...]]:
        command = [*COMMAND, "changes", "--format", "json"]
        printed = subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout
        return [
            (x["finding"], x["suspects"], x["bisected"], x["dismissal"])
            for x in json.loads(printed)
        ]


def kill_investigations(folder: Path, kills: int, chance: random.Random) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    victim = Investigated(folder)
    victim.start_over()
    seconds = victim.finish(["investigate"])
    whole, changes = victim.stored(), victim.changes()
    assert sum(each[2] for each in changes) == 3 and any(each[3] for each in changes), changes
    while kills:
        victim.start_over()
        before = victim.stored()
        while kills and before != whole:
            with victim.start(["investigate"]) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(chance.uniform(0.05, 0.4) * seconds)
                if process.poll() is None:
                    (os.killpg if kills % 2 else os.kill)(process.pid, signal.SIGKILL)
                    kills -= 1
                else:
                    assert process.returncode == 0 and victim.stored() == whole, "it left work out"
            assert (
                not psutil.wait_procs(victim.processes(), timeout=20)[1] or not victim.processes()
            )
            left = victim.stored()
            assert before <= left, "a stored result was lost"
            assert left <= whole, f"doubled: {left - whole}"
            before = left
        victim.finish(["investigate"])
        assert (victim.stored(), victim.changes()) == (whole, changes), "it ended otherwise"
    assert not (litter := victim.litter()), litter


if __name__ == "__main__":
    commands, rows = sys.argv[2:] or ["run", "import", "sync", "build"], []
    each = int(sys.argv[1] if sys.argv[1:] else 100) // len(commands)
    for command in commands:
        with tempfile.TemporaryDirectory() as scratch:
            if command == "investigate":
                kill_investigations(Path(scratch), each, random.Random())
            else:
                kill_often(Path(scratch), command, each, random.Random(command))
        rows.append([command, each, "none"])
    print_table(["command", "kills", "harm or litter"], rows)
