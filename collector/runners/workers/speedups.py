"""Asking for a case's speed-ups. Each baseline gets a job of its own, with a fresh set-up, so that
a wrong one, a crash or a hang costs no other figure."""

from collections.abc import Callable

from collector.engine.rounds import Measurement, Round
from collector.runners.workers.messages import Job, Step
from results_db.model.metrics import of_baseline
from results_db.model.records import Case, Result, Status

Do = Callable[[Job], Round]


class Speedups:
    def __init__(self) -> None:
        self._names: dict[Case, list[str]] = {}
        self._first: dict[tuple[Case, str], Result] = {}

    def note(self, job: Job, measurement: Measurement) -> None:
        """Only a case that is set up can tell its baselines."""
        if job.step in (Step.ROUND, Step.HOLD):
            self._names[job.case] = measurement.baselines

    def added_to(self, found: Round, budget_s: float, do: Do) -> Round:
        own = found.results[0]
        if own.status is not Status.OK:
            return found
        names = self._names.get(own.quantity.case, [])
        more = [self._against(name, own, budget_s, do) for name in names]
        return found._replace(results=[*found.results, *more])

    def _against(self, name: str, own: Result, budget_s: float, do: Do) -> Result:
        case = own.quantity.case
        first = self._first.get((case, name))
        if first and first.value is None:
            return first
        job = Job(case, budget_s, step=Step.BASELINE, baseline=name, is_repeat=bool(first))
        result = do(job).results[0]
        if result.reason:
            reason = result.reason.replace("`run`", "it")
            result = result._replace(reason=of_baseline(name, reason))
        if own.doubt and result.value is not None:
            result = result._replace(checked=False, reason=own.doubt)
        if not first or result.value is None:
            self._first[case, name] = result
        return result._replace(version=own.version)
