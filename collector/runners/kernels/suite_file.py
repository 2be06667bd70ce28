"""Running a suite file to find its kernels."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from collector.engine.api import Kernel, declared_kernels
from collector.suites import module_name
from results_db.model.errors import UserError


def load_kernels(path: Path) -> list[Kernel]:
    """Run a suite file, from its source: a cached copy could be a second out of date."""
    spec = spec_from_file_location(module_name(path), path)
    if spec is None:
        raise UserError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    kernels: list[Kernel] = []
    token = declared_kernels.set(kernels)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    finally:
        declared_kernels.reset(token)
    if not kernels:
        raise UserError(f"{path.name} has no function marked with @kt.kernel")
    names = [kernel.name for kernel in kernels]
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"{path.name} has two kernels named {name!r}; rename one")
    return kernels
