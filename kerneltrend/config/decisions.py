"""The part of kerneltrend.toml that records decisions about results."""

import re
from collections.abc import Mapping
from typing import Any

from kerneltrend.config import values
from results_db.model.decisions import Accepted, Decisions, Excluded, Rule
from results_db.model.errors import UserError


def _hash(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[0-9a-f]{7,64}|\d{4}-\d\d-\d\dT.*", value):
        raise ValueError("must be a hash of seven characters or more, in quotes")
    return value


def _percent(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < 1e6:
        raise ValueError("must be a percentage, as a number from 0 up")
    return float(value)


def _names(value: Any) -> dict[str, str]:
    return {old: values.text(new) for old, new in values.table(value).items()}


def _tables(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise ValueError("must be written with double brackets")
    return list(map(values.table, value))


KEYS: values.Readers = {
    "accept": _tables,
    "exclude": _tables,
    "rule": _tables,
    "renamed": values.table,
}
_ACCEPT: values.Readers = {"commit": _hash, "cases": values.text, "reason": values.text}
_EXCLUDE: values.Readers = {
    "run": _hash,
    "commit": _hash,
    "machine": values.text,
    "reason": values.text,
}
_RULE: values.Readers = {
    "cases": values.text,
    "metric": values.text,
    "threshold": _percent,
    "better": values.one_of("lower", "higher"),
    "defaults": lambda value: values.parameter_sets([value])[0],
}


def read_decisions(top: Mapping[str, Any]) -> Decisions:
    def entries(
        key: str, readers: values.Readers, *required: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        read = [values.read(entry, readers, f"{key}.") for entry in top.get(key, ())]
        for number, entry in enumerate(read, 1):
            for choices in required:
                if entry.keys().isdisjoint(choices):
                    raise UserError(f"[[{key}]] number {number} needs {' or '.join(choices)}")
        return read

    renamed = values.read(
        top.get("renamed", {}), {"kernels": _names, "machines": _names}, "renamed."
    )
    for old, new in renamed.get("kernels", {}).items():
        if ("/" in old) != ("/" in new):
            raise UserError(
                f'renamed.kernels: write "suite/old" = "suite/new", not {old!r} = {new!r}'
            )
    return Decisions(
        renamed.get("kernels", {}),
        renamed.get("machines", {}),
        tuple(Rule(**e) for e in entries("rule", _RULE, ("threshold", "better", "defaults"))),
        tuple(Accepted(**e) for e in entries("accept", _ACCEPT, ("commit",), ("reason",))),
        tuple(Excluded(**e) for e in entries("exclude", _EXCLUDE, ("run", "commit"), ("reason",))),
    )
