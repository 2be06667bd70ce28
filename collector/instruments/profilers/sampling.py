"""Python and native frames together, sampled by py-spy while the call is repeated."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sysconfig
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from collector.backends.timers import Call
from collector.instruments.base import Launch
from collector.instruments.profilers.base import ProfileFailed, Profiler
from collector.instruments.profilers.own_code import OwnCode, tidy
from collector.instruments.profilers.python_calls import read_calls, record_calls
from results_db.model.metrics import CPU_TIME
from results_db.model.profiles import Cost, Frame, Stack, Stacks

_SAMPLED_S = 1.5
_MOST_TURNS, _IN_THE_CALL_S = 4, 0.4  # for a call whose reset takes most of the time
_WARM_UP_S = 0.3  # py-spy reads symbols as it meets them, and then catches up in a burst
_LONGEST_START_S = 60.0
_FASTEST_RATE, _SLOWEST_RATE = 1000, 50
_FEWEST_SAMPLES = 150
_STRETCHES = 4
_PR_SET_PTRACER = 0x59616D61
_THREAD_WAITS = ("threading.py", "queue.py")


@dataclass
class Sampling(Profiler):
    name = "py-spy"
    is_sampled = True
    program: str = ""

    def launch(self) -> Launch:
        beside_us = shutil.which(self.name, path=sysconfig.get_path("scripts"))
        self.program = shutil.which(self.name) or beside_us or ""
        if not self.program:
            raise ProfileFailed("it is not installed; `pip install py-spy` installs it")
        return Launch(slowdown=4)

    def record(self, run: Call, prepare: Call) -> None:
        log = self.folder / "log"
        # Under Yama, a child may trace its parent only by leave.
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getpid(), 0, 0, 0)))
        with (
            log.open("wb") as sink,
            subprocess.Popen(self._command(), stdout=sink, stderr=sink) as spy,
        ):
            try:
                deadline = perf_counter() + _LONGEST_START_S
                while b"Sampling" not in log.read_bytes():
                    if spy.poll() is not None or perf_counter() > deadline:
                        said = log.read_text(errors="replace").strip().partition("\n")[0]
                        raise ProfileFailed(f"it cannot attach; is ptrace forbidden? {said}")
                    _repeat(run, prepare, 0.02)
                _repeat(run, prepare, _WARM_UP_S)
                spent_s = 0.0
                for _ in range(_MOST_TURNS):
                    spent_s += _repeat(lambda: _profiled(run), prepare, _SAMPLED_S)
                    if spent_s >= _IN_THE_CALL_S:
                        break
            finally:
                spy.send_signal(signal.SIGINT)
        prepare()
        record_calls(run, self.folder)

    def _command(self) -> list[str]:
        # It stops the process for each sample, so a long call gets fewer.
        rate = max(_SLOWEST_RATE, min(_FASTEST_RATE, round(_FASTEST_RATE / self.value)))
        return [
            self.program, "record", "--native", f"--pid={os.getpid()}", f"--rate={rate}",
            "--format=speedscope", f"--output={self.folder / 'samples.json'}",
            *["--idle"] * (self.metric != CPU_TIME.name),
        ]  # fmt: skip

    def read(self, own: OwnCode) -> Stacks:
        try:
            document = json.loads((self.folder / "samples.json").read_bytes())
        except (OSError, ValueError) as error:
            raise ProfileFailed("it wrote no profile") from error
        listed = document["shared"]["frames"]
        frames = [Frame(own.function(x["name"], x["file"]), max(0, x["line"] or 0)) for x in listed]
        ours = {at for at, x in enumerate(listed) if x["name"] == _profiled.__name__}
        timed, elsewhere = [], []
        for thread in document["profiles"]:
            is_caller = any(not ours.isdisjoint(sample) for sample in thread["samples"])
            for sample in thread["samples"]:
                if not is_caller:
                    elsewhere.append(tidy(frames[at] for at in sample))
                elif starts := [place for place, at in enumerate(sample) if at in ours]:
                    timed.append(tidy(frames[at] for at in sample[starts[0] + 1 :]))
        if len(timed) < _FEWEST_SAMPLES:
            raise ProfileFailed(f"only {len(timed)} samples fell into the call")
        timed, size = _with_other_threads(timed, elsewhere), -(-len(timed) // _STRETCHES)
        stretches = [Counter(timed[at : at + size]) for at in range(0, len(timed), size)]
        stacks = Stacks(Cost.SAMPLES, stretches)
        read_calls(self.folder, own, stacks)
        return stacks


def _repeat(call: Call, prepare: Call, seconds: float) -> float:
    """Returns how much of that time the calls took."""
    deadline, spent_s = perf_counter() + seconds, 0.0
    while perf_counter() < deadline:
        prepare()
        start = perf_counter()
        call()
        spent_s += perf_counter() - start
    return spent_s


def _profiled(run: Call) -> None:
    """Only the samples under this frame count."""
    run()


def _with_other_threads(timed: Sequence[Stack], elsewhere: Sequence[Stack]) -> list[Stack]:
    """While the call waits for other Python threads, its time is theirs."""

    def is_waiting(stack: Stack) -> bool:
        files = [each.function.file for each in stack if each.function.file.endswith(".py")]
        return bool(files) and files[-1] in _THREAD_WAITS

    def own_places(stack: Stack) -> list[int]:
        return [at for at, each in enumerate(stack) if each.function.is_own]

    busy = [x[own_places(x)[0] :] for x in elsewhere if own_places(x) and not is_waiting(x)]
    return [
        stack[: max(own_places(stack), default=-1) + 1] + busy[at * len(busy) // len(timed)]
        if busy and is_waiting(stack)
        else stack
        for at, stack in enumerate(timed)
    ]
