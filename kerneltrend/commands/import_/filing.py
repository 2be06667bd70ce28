"""The commit, machine and suite that imported results are filed under."""

import re
from dataclasses import replace
from typing import NamedTuple

from collector.importers.guidance import Guidance
from collector.importers.results import machine as machine_of
from collector.system.host import default_machine_name
from kerneltrend.project import Project
from results_db.model.batch import Batch
from results_db.model.errors import UserError
from results_db.model.metrics import Direction
from results_db.model.records import Machine
from results_db.model.units import SECONDS, counted, is_rate

_UNNAMED_MACHINE = "unnamed"


class Overrides(NamedTuple):
    commit: str | None = None
    machine: str | None = None
    suite: str | None = None
    better: Direction | None = None
    guidance: Guidance = Guidance()
    processor: str | None = None


def full_hashes(
    project: Project, names: set[str], given: str | None, notes: list[str]
) -> dict[str, str]:
    """What to file each commit under: its full hash, wherever the repository knows it."""
    default = given or "HEAD"
    full = project.repository.resolve({*names, default}) if project.repository else {}
    if "" in names:
        if default not in full and not re.fullmatch("[0-9a-f]{7,64}", default):
            raise UserError(
                f"--commit {given}: git knows no such commit here"
                if given
                else "the results name no commit, and there is no HEAD here; give --commit HASH"
            )
        full[""] = full.get(default, default)
        notes.append(f"results that name no commit were filed under {default} ({full[''][:10]})")
    elif given:
        notes.append("the results name their own commits, so --commit was not used")
    if unknown := sorted(names - full.keys()):
        notes.append(
            f"git here lacks {counted(len(unknown), 'commit')} (such as {unknown[0][:12]}); "
            "until it has them, their order comes from the file's dates or rows"
        )
    return {name: full.get(name, name) for name in names}


def on_processor(found: set[Machine], name: str | None, model: str) -> dict[Machine, Machine]:
    """As `run` names that device. A name that is not just the CPU's stays, such as asv's."""

    def moved(each: Machine) -> Machine:
        is_named = each.name and each.name != default_machine_name(each.processor)
        return machine_of(model, name or (each.name if is_named else ""))

    return {each: moved(each) for each in found}


def named_machines(
    found: set[Machine], given: str | None, notes: list[str]
) -> dict[Machine, Machine]:
    names = {machine.name for machine in found}
    if not given:
        if "" in names:
            notes.append(
                f"results that name no machine were filed under {_UNNAMED_MACHINE!r}; see --machine"
            )
        return {each: each._replace(name=each.name or _UNNAMED_MACHINE) for each in found}
    # Several machines under one name must still be several histories.
    return {
        each: Machine(given, each.processor or (each.name if len(names) > 1 else ""))
        for each in found
    }


def renamed(batch: Batch, given: Overrides) -> Batch:
    quantities = list(batch.quantities)
    if given.suite:
        if len({each.case.suite for each in quantities}) > 1:
            raise UserError("--suite would merge the suites of one file; import it without")
        quantities = [q._replace(case=q.case._replace(suite=given.suite)) for q in quantities]
    for at, each in enumerate(quantities):
        if given.better and each.unit != SECONDS and not is_rate(each.unit):
            quantities[at] = each._replace(better=given.better)
    return replace(batch, quantities=quantities)
