"""A history with branches and runs of any kind, written straight into git and the store."""

import math
import subprocess
from datetime import datetime, timedelta

from kerneltrend.commands.build import publish
from kerneltrend.project import Project
from kerneltrend.project.verdicts import current_verdicts
from results_db.model.batch import Batch
from results_db.model.records import Case, Machine, Quantity, Result, Run, Status
from results_db.store.writing import add_batches


def result(kernel, value, params="", suite="s", metric="time", unit="s", **facts):
    """In place of a value, a status."""
    quantity = Quantity(Case(suite, kernel, params), metric, unit)
    if isinstance(value, str):
        return Result(quantity, Status(value), reason=facts.pop("reason", "it broke"), **facts)
    return Result(quantity, value=value, **facts)


def doubtful(kernel, value, *more, reason="it may remember", **facts):
    return result(kernel, value, *more, checked=False, reason=reason, **facts)


def roof_results(bandwidth, peak, params="backend=cpu;threads=1", traffic=1000):
    in_double = params.replace(";", ";precision=d;")
    return [
        result("copy", traffic / bandwidth, params, "roofline", bytes=traffic, checked=True),
        result("product", 1, in_double, "roofline", flops=peak, checked=True),
    ]


def trial(kernel, against, ratio, *more, rounds=8, **facts):
    """A bisection's result against that commit. In place of a ratio, a status."""
    is_failure = isinstance(ratio, str)
    logs = [] if is_failure else [math.log(ratio) + 0.002 * (n % 3 - 1) for n in range(rounds)]
    telemetry = f"against={against};log_ratios={' '.join(map(str, logs))}"
    return result(kernel, ratio, *more, telemetry=telemetry, **facts)


class MadeUpHistory:
    def __init__(self, sandbox):
        self.sandbox, self._runs, self._config = sandbox, [], ""

    def branch(self, name, count, fork=None, merging=None):
        """The new commits' hashes, oldest first. The last one is a merge if asked."""
        stream = "".join(
            f"commit refs/heads/{name}\ncommitter A <a@b.invalid> {1_700_000_000 + 60 * i} +0000\n"
            f"data <<E\nChange {i}{f' for {name}' * (name != 'main')}\nE\n"
            + (f"from {fork}\n" if fork and i == 0 else "")
            + (f"merge {merging}\n" if merging and i == count - 1 else "")
            for i in range(count)
        )
        command = ["git", "fast-import", "--quiet"]
        subprocess.run(command, input=stream, text=True, cwd=self.sandbox.root, check=True)
        return self.sandbox.git("rev-list", "--first-parent", f"-{count}", name).split()[::-1]

    def run(self, commit, results, machine="m", excluded=False, processor="cpu", **facts):
        uid = f"{len(self._runs):032x}"
        started = datetime(2026, 1, 1) + timedelta(minutes=len(self._runs))
        run = Run(commit, Machine(machine, processor), uid=uid, started=started, **facts)
        self._runs.append((run, results))
        self._config += f'[[exclude]]\nrun = "{uid}"\nreason = "A backup ran"\n' * excluded

    def judge(self):
        """Sets `verdicts`."""
        self.sandbox.write("kerneltrend.toml", self._config)
        self.project = Project.open(self.sandbox.root, None)
        add_batches(self.project.store, [Batch.of(self._runs)])
        self.verdicts = current_verdicts(self.project)
        return self

    def build(self):
        """Also sets `base`, the site's address."""
        publish(self.judge().project, self.sandbox.root / "site")
        self.base = (self.sandbox.root / "site").as_uri() + "/"
        return self
