"""How a long job tells whoever started it what is going on."""

from collections.abc import Callable, Sequence

from results_db.model.records import Result, Run


class Observer:
    """Ignores everything; the command line overrides what it shows."""

    def doing(self, activity: str) -> None: ...

    def commits(self, hashes: Sequence[str]) -> None:
        """Those that the job is about, newest first."""

    def progress(self, done: float) -> None:
        """The fraction of the whole job that is done."""

    def share(self, before: float, size: float) -> Callable[[float], None]:
        """`progress` for a part of the job that starts at one fraction and takes another."""
        return lambda done: self.progress(before + size * done)

    def tick(self) -> None:
        """Called regularly while the job waits, so that a display can be redrawn."""

    def warn(self, message: str) -> None: ...

    def stored(self, run: Run, results: Sequence[Result]) -> None:
        """A run has ended, complete or not, and these results of it are in the store."""
