"""What the user says about a table that does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from collector.importers.titles import is_unit
from results_db.model.errors import UserError


class Role(StrEnum):
    """What a table's column holds."""

    VALUE = "value"
    PARAMETER = "parameter"
    KERNEL = "kernel"
    IGNORE = "ignore"
    # These are known by their titles alone.
    COMMIT = "commit"
    DATE = "date"
    MACHINE = "machine"
    PROCESSOR = "processor"
    STATUS = "status"
    UNIT = "unit"
    REMARK = "remark"  # left out, but it must not be all that tells two rows apart


OFFERED_ROLES = (Role.PARAMETER, Role.VALUE, Role.KERNEL, Role.IGNORE)


@dataclass(frozen=True)
class Guidance:
    unit: str | None = None
    kernel: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a role or a unit, by title

    def __post_init__(self) -> None:
        for title, role in self.columns.items():
            if role not in OFFERED_ROLES and not is_unit(role):
                raise UserError(
                    f"the column {title!r} can be {', '.join(OFFERED_ROLES)} or a unit such as ms, "
                    f"not {role!r}"
                )

    def role_of(self, title: str) -> str | None:
        return {name.lower(): role for name, role in self.columns.items()}.get(title.lower())
