"""Where a process runs, and how hot and fast that core is, as far as Linux tells."""

from collections.abc import Iterator
from pathlib import Path

from collector.system.host import text_of
from results_db.model.cluster_runs import Reading


def core_reading(node: str, cpu: int, system: Path = Path("/sys")) -> Reading:
    folder = system / f"devices/system/cpu/cpu{cpu}"
    socket, core = (_number(folder / "topology" / n) for n in ("physical_package_id", "core_id"))
    kilohertz = _number(folder / "cpufreq/scaling_cur_freq")
    celsius = next(_temperatures(system, socket, core), None)
    return Reading(node, socket, core, celsius, kilohertz / 1000 if kilohertz else None)


def _temperatures(system: Path, socket: int | None, core: int | None) -> Iterator[float]:
    """Intel reports each core. AMD reports a socket, and its sensors come in the sockets' order."""
    chips = sorted(system.glob("class/hwmon/hwmon*"), key=lambda chip: (chip / "device").resolve())
    amd = [chip for chip in chips if text_of(chip / "name").strip() == "k10temp"]
    packages = system.glob("devices/system/cpu/cpu[0-9]*/topology/physical_package_id")
    for chip in chips:
        if (chip / "device").resolve().name == f"coretemp.{socket}":
            yield from _labelled(chip, f"Core {core}")
    if socket is not None and socket < len(amd) == len({text_of(p).strip() for p in packages}):
        yield from _labelled(amd[socket], "Tdie")
        yield from _labelled(amd[socket], "Tctl")


def _labelled(chip: Path, label: str) -> Iterator[float]:
    for file in chip.glob("temp*_label"):
        value = file.with_name(file.name.replace("label", "input"))
        if text_of(file).strip() == label and (millidegrees := _number(value)):
            yield millidegrees / 1000


def _number(file: Path) -> int | None:
    text = text_of(file).strip()
    return int(text) if text.isdecimal() else None
