"""The time limit, which every wait for a build, a worker or a program looks at."""

import time

from collector.observer import Observer


class TimeIsUp(Exception):
    pass


class TimeLimit(Observer):
    """It interrupts nothing until something is stored, so that repeated calls always get on."""

    def __init__(self, seconds: float, shown: Observer) -> None:
        self._deadline, self._shown = time.monotonic() + seconds, shown
        self._seconds, self._has_begun = seconds, False
        self.stored_pieces = 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def begin(self) -> None:
        """Before each trial and each explanation."""
        if self._has_begun and self.seconds_left <= 0:
            raise TimeIsUp
        self._has_begun = True

    def tick(self) -> None:
        self._shown.tick()
        if self.stored_pieces and self.seconds_left <= 0:
            raise TimeIsUp

    def has_stored(self) -> None:
        self.stored_pieces += 1

    def doing(self, activity: str) -> None:
        # How long a search takes cannot be told beforehand, so the bar shows the time used.
        self._shown.progress(min(1, 1 - self.seconds_left / self._seconds))
        self._shown.doing(activity)

    def warn(self, message: str) -> None:
        self._shown.warn(message)
