"""What people have decided about the results: renames, thresholds, accepted changes, bad runs."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from results_db.model.metrics import Direction, metric_named
from results_db.model.names import format_params, parse_pairs, value_text
from results_db.model.records import Case, Machine


def case_matches(pattern: str, case: Case) -> bool:
    """Whether a case's name has every word of a pattern. `*` stands for any text."""
    name = case.name

    def has(word: str) -> bool:
        # n=64 means that value: not n=640, and not batch_n=64.
        if pair := re.fullmatch(r"(\w+)=([^,\]*]+)", word):
            return parse_pairs(case.params).get(pair[1]) == value_text(pair[2])
        return re.search(".*".join(map(re.escape, word.split("*"))), name, re.DOTALL) is not None

    return all(map(has, pattern.split()))


class Accepted(NamedTuple):
    commit: str
    reason: str
    cases: str = ""
    machine: str = ""


class Excluded(NamedTuple):
    reason: str
    run: str = ""
    commit: str = ""
    machine: str = ""


class Rule(NamedTuple):
    cases: str = ""
    metric: str = ""
    threshold: float | None = None  # percent
    better: str | None = None
    defaults: Mapping[str, object] = {}
    baseline: tuple[str, str] | None = None  # a parameter and its value


@dataclass(frozen=True)
class Decisions:
    kernels: Mapping[str, str] = field(default_factory=dict)  # old suite/kernel, or suite: new
    machines: Mapping[str, str] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    accepted: tuple[Accepted, ...] = ()
    excluded: tuple[Excluded, ...] = ()

    def case(self, stored: Case) -> Case:
        """A stored case's name after the config's renames and defaults."""
        if not (self.kernels or self.rules):
            return stored
        name = _followed(f"{stored.suite}/{stored.kernel}", self.kernels)
        suite, _, kernel = name.partition("/")
        renamed = name != f"{stored.suite}/{stored.kernel}"
        case = stored._replace(suite=suite, kernel=kernel) if renamed else stored
        case = case._replace(suite=_followed(case.suite, self.kernels))
        for rule in self.rules:
            if rule.defaults and case_matches(rule.cases, case):
                params = {**rule.defaults, **parse_pairs(case.params)}
                case = case._replace(params=format_params(params))
        return case

    def machine(self, stored: Machine) -> Machine:
        """Machines are merged by name; a processor's model is renamed in the same way."""
        return Machine(*(_followed(each, self.machines) for each in stored))

    def smallest(self, case: Case, metric: str) -> float | None:
        """The least change that counts, as a log, by the last rule for it, or else the metric."""
        stated = [r.threshold / 100 for r in self._rules(case, metric) if r.threshold is not None]
        fraction = stated[-1] if stated else metric_named(metric).smallest
        return None if fraction is None else math.log1p(fraction)

    def higher_is_better(self, case: Case, metric: str, stored: bool) -> bool:
        stated = [rule.better for rule in self._rules(case, metric) if rule.better]
        return stated[-1] == Direction.HIGHER if stated else stored

    def baseline(self, case: Case) -> tuple[str, str] | None:
        """The parameter in which a case differs from its baseline, and the baseline's value."""
        stated = [r.baseline for r in self.rules if r.baseline and case_matches(r.cases, case)]
        usable = [each for each in stated if each[0] in parse_pairs(case.params)]
        return usable[-1] if usable else None

    def exclusion(self, uid: str, commit: str, machine: Machine) -> str | None:
        for each in self.excluded:
            if (
                uid.startswith(each.run)
                and commit.startswith(each.commit)
                and each.machine in ("", machine.name)
            ):
                return each.reason
        return None

    def _rules(self, case: Case, metric: str) -> list[Rule]:
        return [r for r in self.rules if r.metric in ("", metric) and case_matches(r.cases, case)]


def _followed(name: str, renames: Mapping[str, str]) -> str:
    for _ in renames:  # bounded, in case the renames form a cycle
        name = renames.get(name, name)
    return name
