"""Child processes that leave nothing behind, however they or we end."""

import os
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

_TREE_VARIABLE = "KERNELTREND_PROCESS_TREE"
# A script whose input closes if we are killed. It then kills the child's process group, and every
# process that has this tree's id in its environment.
_GUARD = """
read -r group && { read -r _; kill -s KILL -- "-$group"; }
for file in $(grep -lsxzF "$1" /proc/[0-9]*/environ); do
    folder=${file%/*}; kill -s KILL "${folder##*/}"
done"""
TICK_S = 0.5
_TAIL_BYTES = 4000
_THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


class ProcessTree:
    """A command and all that it starts. Its output goes to a file, which never fills or blocks."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        variables: Mapping[str, str],
        pass_fds: Sequence[int] = (),
        standard_output: IO[bytes] | None = None,
        before_start: Callable[[], None] = lambda: None,  # once the guard has started
    ) -> None:
        self._tree_id = uuid.uuid4().hex
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115  (closed by close)
        self._read_to = 0
        self._older = set(psutil.pids())  # reading every process's environment is slow
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "kerneltrend-guard", f"{_TREE_VARIABLE}={self._tree_id}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        environment = {**os.environ, **variables, _TREE_VARIABLE: self._tree_id}
        self._started = time.perf_counter()
        try:
            before_start()
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=standard_output or self._output,
                stderr=self._output,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except BaseException:
            self._guard.communicate()
            self._output.close()
            raise
        assert self._guard.stdin is not None
        self._guard.stdin.write(b"%d\n" % self.process.pid)

    def wait(self, timeout_s: float, tick: Callable[[], None]) -> float | None:
        """Seconds from its start to its end, or None if it outlasts the limit."""
        ended: list[float] = []

        def note_the_end() -> None:  # in a thread, since a wait with a timeout only polls
            self.process.wait()
            ended.append(time.perf_counter())

        waiter = threading.Thread(target=note_the_end, daemon=True)
        waiter.start()
        while (left_s := self._started + timeout_s - time.perf_counter()) > 0:
            waiter.join(min(left_s, TICK_S))
            if ended:
                return ended[0] - self._started
            tick()
        return None

    def new_output(self) -> str:
        """The end of what was printed since the last call."""
        size = os.fstat(self._output.fileno()).st_size
        start, self._read_to = max(self._read_to, size - _TAIL_BYTES), size
        return os.pread(self._output.fileno(), size - start, start).decode(errors="replace").strip()

    def still_running(self) -> Iterator[psutil.Process]:
        """A daemon leaves the group, but keeps the environment that it inherited from us."""
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                if (other := psutil.Process(pid)).environ().get(_TREE_VARIABLE) == self._tree_id:
                    yield other

    def ends_within(self, seconds: float) -> bool:
        """Whether all its processes do."""
        deadline = time.monotonic() + seconds
        while (is_running := any(self.still_running())) and time.monotonic() < deadline:
            time.sleep(0.05)
        return not is_running

    def close(self) -> None:
        if self._output.closed:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self._guard.kill()
        self._guard.communicate()
        for other in self.still_running():
            with suppress(psutil.Error, OSError):
                other.kill()
        self.process.wait()
        self._output.close()


def describe_exit(status: int, hints: Mapping[int, str] | None = None) -> str:
    if hints and status in hints:
        return f"{describe_exit(status)}: {hints[status]}"
    if status >= 0:
        return f"exited with status {status}"
    with suppress(ValueError):
        name = signal.Signals(-status).name
        if name == "SIGKILL":
            return "was killed (SIGKILL), most likely for running out of memory"
        return f"crashed with {name} ({signal.strsignal(-status)})"
    return f"was ended by signal {-status}"


def last_lines(output: str) -> str:
    return "\n".join([line for line in output.splitlines() if line.strip()][-8:])
