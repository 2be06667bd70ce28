"""The checks of another tool's benchmark, which may be called only in that tool's way."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from collector.engine.checks import laziness
from collector.engine.checks.calls import Calls
from collector.engine.rounds import Measurement


class FirstCall:
    """It only looks at what the first call returns. `keep` is given that."""

    def __init__(self, calls: Calls, keep: Callable[[Any], None] = lambda output: None) -> None:
        self._calls, self._keep = calls, keep
        self._doubt: str | None = None

    def before_samples(self, before_check: Callable[[], None]) -> None:
        output = self._calls.run()
        self._doubt = laziness.unfinished(output, "the benchmark")
        self._keep(output)
        before_check()

    def after_samples(self, measurement: Measurement) -> Measurement:
        return replace(measurement, reason=self._doubt, checked=False)
