"""A runner whose cases go by today's names, so that they pair up with a later commit's."""

from collections.abc import Callable
from dataclasses import replace

from collector.backends.timers import TimerPlan
from collector.engine.rounds import Round
from collector.engine.runner import Listing, Runner
from collector.instruments.profilers.base import Profiler
from results_db.model.decisions import Decisions
from results_db.model.profiles import Profile
from results_db.model.records import Case, Quantity


class RenamedRunner(Runner):
    def __init__(self, runner: Runner, decisions: Decisions) -> None:
        self._runner, self._renamed = runner, decisions.case
        self._own = {decisions.case(case): case for case in runner.listing().cases}

    def listing(self) -> Listing:
        return replace(self._runner.listing(), cases=list(self._own))

    def identified(self) -> Listing:
        return replace(self._runner.identified(), cases=list(self._own))

    def machine_alone(self) -> Listing:
        return self._runner.machine_alone()

    def measure(self, case: Case, budget_s: float, plan: TimerPlan | None) -> Round:
        return self._today(self._runner.measure(self._own[case], budget_s, plan))

    def start(self, case: Case) -> Callable[[], None]:
        return self._runner.start(self._own[case])

    def hold(self, case: Case, plan: TimerPlan | None) -> Round:
        return self._today(self._runner.hold(self._own[case], plan))

    def sample(self, case: Case, plan: TimerPlan | None, cpu: int | None) -> Round:
        return self._today(self._runner.sample(self._own[case], plan, cpu))

    def release(self, case: Case, budget_s: float) -> Round:
        return self._today(self._runner.release(self._own[case], budget_s))

    def profilers(self, case: Case, metric: str, value: float) -> list[type[Profiler]]:
        return self._runner.profilers(self._own[case], metric, value)

    def profile(self, case: Case, profiler: Profiler) -> Profile:
        return self._runner.profile(self._own[case], profiler)

    def quantity_of(self, case: Case) -> Quantity:
        return self._runner.quantity_of(self._own[case])._replace(case=case)

    def close(self) -> None:
        self._runner.close()

    def _today(self, found: Round) -> Round:
        results = [
            each._replace(quantity=each.quantity._replace(case=self._renamed(each.quantity.case)))
            for each in found.results
        ]
        return found._replace(results=results)
