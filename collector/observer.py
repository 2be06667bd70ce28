"""How a long job tells whoever started it what is going on."""

from collections.abc import Sequence

from results_db.model.records import Result, Run


class Observer:
    """Ignores everything; the command line overrides what it shows."""

    def doing(self, activity: str) -> None: ...

    def commits(self, hashes: Sequence[str]) -> None:
        """Those that the job is about, newest first."""

    def progress(self, done: float) -> None:
        """The fraction of the whole job that is done."""

    def tick(self) -> None:
        """Time passes."""

    def warn(self, message: str) -> None: ...

    def stored(self, run: Run, results: Sequence[Result]) -> None:
        """A run has ended, complete or not, and these results of it are in the store."""
