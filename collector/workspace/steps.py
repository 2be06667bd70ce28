"""Running the commands of one build, within its time limit."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from collector.system.processes import ProcessTree, describe_exit, last_lines
from collector.workspace.checkout import BuildFailed


class Steps:
    def __init__(self, timeout_s: float, tick: Callable[[], None]) -> None:
        self._timeout_s, self._deadline, self.tick = timeout_s, time.monotonic() + timeout_s, tick

    def run(
        self, failed: str, command: Sequence[object], folder: Path, variables: Mapping[str, str]
    ) -> None:
        """`failed` begins the message of the BuildFailed that it may raise."""
        try:
            tree = ProcessTree(list(map(str, command)), folder, variables)
        except OSError as error:
            raise BuildFailed(f"{failed} could not start: {error.strerror}") from error
        with closing(tree):
            if tree.wait(self._deadline - time.monotonic(), self.tick) is None:
                raise BuildFailed(f"{failed} was still running after {self._timeout_s:g} s")
            if status := tree.process.returncode:
                output = last_lines(tree.new_output())
                raise BuildFailed(f"{failed} {describe_exit(status)}\n{output}".strip())
