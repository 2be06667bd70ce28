"""The parent's handle on a worker process."""

import json
import select
import socket
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from collector.engine.runner import SuiteNotLoaded
from collector.engine.selection import BadOption
from collector.runners.kernels.messages import Assignment, Job, Listing, Measurement
from collector.system.processes import (
    TICK_S,
    ProcessTree,
    describe_exit,
    last_lines,
    thread_variables,
)
from results_db.model.errors import UnavailableError, UserError

_BOOT = Path(__file__).with_name("boot.py")
_SHORTEST_LOAD_S = 120.0  # importing PyTorch from a network disk is no hang


class WorkerDied(Exception):
    """The message says how."""


class WorkerTimedOut(Exception):
    pass


class Worker:
    """A fresh interpreter with one suite loaded; never a fork, which would inherit a GPU context.

    `tick` is called twice a second while we wait for it.
    """

    def __init__(
        self,
        python: str,
        assignment: Assignment,
        threads: int,
        timeout_s: float,
        tick: Callable[[], None],
    ) -> None:
        self.threads = threads
        self.jobs_done = 0
        self.usable = True
        self._timeout_s, self._tick = timeout_s, tick
        self._link, theirs = socket.socketpair()
        with theirs:
            command = [python, "-P", "-u", str(_BOOT), str(theirs.fileno())]
            try:
                self._tree = ProcessTree(
                    command, Path.cwd(), thread_variables(threads), [theirs.fileno()]
                )
            except OSError as error:
                self._link.close()
                raise UserError(f"cannot start {python}: {error.strerror}") from error
        try:
            self.listing = self._load(assignment)
        except BaseException:
            self.close()
            raise

    def measure(self, job: Job) -> Measurement:
        self._tree.new_output()
        self.usable = False
        answer = self._ask(vars(job), self._timeout_s)
        self.usable = answer["usable"]
        self.jobs_done += 1
        return Measurement.from_json(answer["measurement"])

    def close(self) -> None:
        self.usable = False
        self._tree.close()
        self._link.close()

    def _load(self, assignment: Assignment) -> Listing:
        timeout_s = max(self._timeout_s, _SHORTEST_LOAD_S)
        subject = f"suite {assignment.suite}"
        try:
            answer = self._ask(asdict(assignment), timeout_s)
        except WorkerDied as death:
            raise SuiteNotLoaded(f"{subject} could not be loaded: {death}") from None
        except WorkerTimedOut:
            raise SuiteNotLoaded(f"{subject} was still loading after {timeout_s:g} s") from None
        if "listing" in answer:
            return Listing.from_json(answer["listing"])
        for kind in (BadOption, UnavailableError):
            if answer["kind"] == kind.__name__:
                raise kind(answer["refusal"])
        raise SuiteNotLoaded(f"{subject}: {answer['refusal']}")

    def _ask(self, message: dict[str, Any], timeout_s: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout_s
        received = bytearray()
        try:
            self._link.sendall(json.dumps(message).encode() + b"\n")
            while not received.endswith(b"\n"):
                wait_s = max(0, min(TICK_S, deadline - time.monotonic()))
                if select.select([self._link], [], [], wait_s)[0]:
                    chunk = self._link.recv(1 << 20)
                    if not chunk:
                        raise self._death()
                    received += chunk
                elif self._tree.process.poll() is not None:  # a child of its own holds the link
                    raise self._death()
                elif time.monotonic() >= deadline:
                    raise WorkerTimedOut
                else:
                    self._tick()
        except ConnectionError:
            raise self._death() from None
        answer: dict[str, Any] = json.loads(received)
        return answer

    def _death(self) -> WorkerDied:
        deadline = time.monotonic() + 10
        while (status := self._tree.process.poll()) is None and time.monotonic() < deadline:
            time.sleep(0.01)
        how = "stopped answering" if status is None else describe_exit(status)
        # faulthandler's trace ends in our own frames and a list of modules, which help nobody.
        lines = self._tree.new_output().splitlines()
        noise = (str(_BOOT.parents[2]), "Extension modules:", "most recent call first")
        tail = last_lines("\n".join(x for x in lines if not any(word in x for word in noise)))
        return WorkerDied(f"the worker {how}\n{tail}".strip())
