"""What is measured of a program from outside, besides what it reports."""

from collector.backends import backend_class
from collector.engine.sampling import collect_samples
from collector.instruments import DEFAULT_INSTRUMENT
from collector.instruments.counting import callgrind, counters
from collector.runners.programs import counts, usage
from collector.runners.programs.calls import Call, Command
from collector.runners.programs.program import GOOGLE, NUMBER, WALL, Program
from results_db.model.metrics import CPU_TIME, INSTRUCTIONS, PEAK_MEMORY

_OFFERED = (INSTRUCTIONS.name, CPU_TIME.name, PEAK_MEMORY.name)
_TREE = "process tree"


def why_unsuited(program: Program, instrument: str, backend: str) -> str | None:
    if instrument == DEFAULT_INSTRUMENT:
        return None
    if instrument not in _OFFERED or backend_class(backend).is_gpu:
        return "it is a program, whose work on a device cannot be seen from outside"
    if program.result not in (NUMBER, WALL, GOOGLE):
        return f"one run of a {program.result} program holds many cases, which cannot be told apart"
    return None


def require_tools(program: Program, instrument: str) -> None:
    """Raises UnavailableError."""
    if instrument == PEAK_MEMORY.name:
        usage.gnu_time()
    if instrument == INSTRUCTIONS.name and (program.result == GOOGLE or not counters.are_usable()):
        callgrind.name()


def read(instrument: str, command: Command, call: Call, budget_s: float) -> tuple[list[float], str]:
    """One round's samples, and the name of their timer. Raises ProgramFailed."""
    if instrument == INSTRUCTIONS.name:
        return (counts.of_tree if call.benchmark is None else counts.of_iteration)(command, call)
    if instrument == PEAK_MEMORY.name:
        return [usage.peak_bytes(command, call)], _TREE
    usage.cpu_seconds(command, call)  # which brings the program into the page cache
    taken = collect_samples(lambda: usage.cpu_seconds(command, call), lambda: None, budget_s)
    return taken.values, _TREE
