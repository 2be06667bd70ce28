"""The ranks of a job. Every wait has a limit, and a rank that fails is named as the job aborts."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from collector.cluster.launcher import is_launched, node_name, placement
from collector.system.installation import install_command
from results_db.model.errors import UnavailableError, UserError

Value = TypeVar("Value")
_CHECK_IN_S = 2.0
_POLL_S = 0.0005
_STARTING, _LEAST_START_S = "starting", 300.0


class World:
    """One rank by itself."""

    rank = local_rank = 0
    size = local_size = 1

    def __init__(self) -> None:
        self.node = node_name()
        self.step = _STARTING

    def barrier(self) -> None:
        pass

    def gather(self, value: Value) -> list[Value]:
        """Everybody's value on rank 0, and an empty list elsewhere."""
        return [value]

    def broadcast(self, value: Value) -> Value:
        return value

    def first(self, value: Value | None) -> Value | None:
        """The value of the lowest rank that has one."""
        return self.broadcast(next((each for each in self.gather(value) if each), None))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        yield


class MpiWorld(World):
    def __init__(self, mpi: Any, timeout_s: float) -> None:
        super().__init__()
        self._all, self._timeout_s = mpi.COMM_WORLD, timeout_s
        self.rank, self.size = self._all.rank, self._all.size
        self._set_alarm()
        local = self._all.Split_type(mpi.COMM_TYPE_SHARED)
        self.local_rank, self.local_size = local.rank, local.size
        first_node = self._all.bcast(self.node)
        self._nodes = self._all.gather(self.node) or [first_node]

    def barrier(self) -> None:
        arrived, deadline = self._all.Ibarrier(), time.monotonic() + self._wait_limit_s()
        self._set_alarm()
        while not arrived.Test():
            if time.monotonic() > deadline:
                self._abort_naming_late_ranks()
            time.sleep(_POLL_S)  # a spinning rank would slow those that still measure
        self._set_alarm()

    def gather(self, value: Value) -> list[Value]:
        self.barrier()
        return list(self._all.gather(value) or ())

    def broadcast(self, value: Value) -> Value:
        self.barrier()
        shared: Value = self._all.bcast(value)
        return shared

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
            self.barrier()
        except BaseException as error:
            failed = f"rank {self.rank} on {self.node} failed while {self.step}"
            if isinstance(error, UserError):
                self._abort(f"{failed}: {error}", error.exit_status)
            else:
                self._abort(f"{failed}: {type(error).__name__}: {error}", 1)
        signal.alarm(0)

    def _wait_limit_s(self) -> float:
        """Thousands of ranks that load Python from one file system start far apart."""
        return max(self._timeout_s, _LEAST_START_S) if self.step == _STARTING else self._timeout_s

    def _set_alarm(self) -> None:
        """The last resort, for a rank that is stuck in a library: SIGALRM ends the process."""
        signal.alarm(min(math.ceil(2 * self._wait_limit_s() + 10 * _CHECK_IN_S), 1 << 30))

    def _abort_naming_late_ranks(self) -> None:
        """Waiting ranks report to rank 0, which names the others. If it is late, they name it."""
        late = f"did not finish {self.step} within {self._wait_limit_s():g} s (--timeout)"
        if self.rank:
            self._all.isend(self.rank, dest=0)
            time.sleep(5 * _CHECK_IN_S)
            self._abort(f"rank 0 on {self._nodes[0]} {late}", 1)
        absent, deadline = set(range(1, self.size)), time.monotonic() + _CHECK_IN_S
        while time.monotonic() < deadline:
            if self._all.iprobe():
                absent.discard(self._all.recv())
        names = ", ".join(f"rank {rank} on {self._nodes[rank]}" for rank in sorted(absent)[:20])
        more = f" and {len(absent) - 20:,} more" if len(absent) > 20 else ""
        self._abort(f"{names or 'a rank'}{more} {late}", 1)

    def _abort(self, message: str, status: int) -> None:
        sys.stderr.write(f"error: {message}\n")
        sys.stderr.flush()
        time.sleep(0.2)  # the launcher drops what it has not yet forwarded
        self._all.Abort(status)


def join(timeout_s: float) -> World:
    if not is_launched():
        return World()
    place = placement()
    who = f"rank {place.rank} on {node_name()}" if place else node_name()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise UnavailableError(
            f"{who} cannot load MPI ({str(error).splitlines()[0]}); "
            f"`{install_command('mpi')}` installs mpi4py"
        ) from error
    if place and place.size != MPI.COMM_WORLD.size:
        raise UnavailableError(
            f"{who} is one of {place.size} to the launcher, but of {MPI.COMM_WORLD.size} to MPI; "
            "use the launcher of mpi4py's own MPI, or srun --mpi=pmix"
        )
    return MpiWorld(MPI, timeout_s)
