"""A folder of code to measure, and its build."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.system.processes import ProcessTree, describe_exit, last_lines
from results_db.folders.own import make_folder
from results_db.model.errors import UserError

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


class BuildFailed(UserError):
    pass


@dataclass(frozen=True)
class Checkout:
    root: Path
    repository: Path  # the user's own tree
    build: Path

    def expand(self, text: str, python: str, more: Mapping[str, str] | None = None) -> str:
        """Fill in the placeholders of a configured word. What is filled in is never read again."""
        values = {
            "build": str(self.build),
            "root": str(self.root),
            "python": python,
            **(more or {}),
        }
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)

    def run_build(
        self,
        steps: Sequence[Sequence[str]],
        python: str,
        timeout_s: float,
        tick: Callable[[], None],
    ) -> None:
        deadline = time.monotonic() + timeout_s
        for step in steps:
            make_folder(self.build)
            command = [self.expand(word, python) for word in step]
            failed = f"the build failed: `{' '.join(step)}`"
            try:
                tree = ProcessTree(command, self.root, {})
            except OSError as error:
                raise BuildFailed(f"{failed} could not start: {error.strerror}") from error
            with tree:
                if tree.wait(deadline - time.monotonic(), tick) is None:
                    raise BuildFailed(f"{failed} was still running after {timeout_s:g} s")
                if status := tree.process.returncode:
                    output = last_lines(tree.new_output())
                    raise BuildFailed(f"{failed} {describe_exit(status)}\n{output}".strip())
