"""The part of kerneltrend.toml that records decisions about results."""

from collections.abc import Mapping
from typing import Any

from collector.system import fields
from results_db.model.decisions import Accepted, Decisions, Excluded, Rule
from results_db.model.errors import UserError

_hash = fields.reader(
    str,
    "a hash of seven characters or more, in quotes",
    pattern=r"\A([0-9a-f]{7,64}|\d{4}-\d\d-\d\dT.*)\Z",
)
_names = fields.reader(dict[str, fields.Text], 'a table like { "old" = "new" }')
_tables = fields.reader(list[dict[str, Any]], "written with double brackets")

KEYS = {"accept": _tables, "exclude": _tables, "rule": _tables, "renamed": fields.table}
_ACCEPT = {"commit": _hash, "cases": fields.text, "reason": fields.text}
_EXCLUDE = {"run": _hash, "commit": _hash, "machine": fields.text, "reason": fields.text}
_RULE: fields.Readers = {
    "cases": fields.text,
    "metric": fields.text,
    "threshold": fields.reader(float, "a percentage, as a number from 0 up", ge=0, lt=1e6),
    "better": fields.one_of("lower", "higher"),
    "defaults": lambda value: fields.parameter_sets([value])[0],
}


def read_decisions(top: Mapping[str, Any]) -> Decisions:
    def entries(
        key: str, readers: fields.Readers, *required: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        read = [fields.read(entry, readers, f"{key}.") for entry in top.get(key, ())]
        for number, entry in enumerate(read, 1):
            for choices in required:
                if entry.keys().isdisjoint(choices):
                    raise UserError(f"[[{key}]] number {number} needs {' or '.join(choices)}")
        return read

    renamed = fields.read(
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
