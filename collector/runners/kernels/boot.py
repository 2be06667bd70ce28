"""Starts a worker under any interpreter, whether or not kerneltrend is installed there.

multiprocessing runs it too, as the main module, in each process that a kernel spawns.
"""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def _start_interpreter() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  (the user may have configured any interpreter)
        sys.exit(f"kernels need Python 3.11 or newer, and {sys.executable} is older")
    # An instrument's prefix. It goes on only now, since `python` may be a script that finds one.
    if prefix := sys.argv[2:]:
        os.execvp(prefix[0], [*prefix, sys.executable, *sys.orig_argv[1 : -len(prefix)]])


def _import_our_packages() -> None:
    # Our packages by their paths: the folder that holds them may also hold libraries built for
    # another Python, and the user's folders may hold modules with the same names.
    home = Path(__file__).resolve().parents[3]
    for name in ("results_db", "collector", "kerneltrend"):
        spec = spec_from_file_location(name, home / name / "__init__.py")
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


if __name__ == "__main__":
    _start_interpreter()
    _import_our_packages()
    from collector.runners.kernels.server import serve

    serve(int(sys.argv.pop()))
elif __name__ == "__mp_main__":
    if "collector.engine.api" not in sys.modules:  # or a fork server has loaded them already
        _import_our_packages()
    from collector.runners.kernels.suite_file import prepare_spawned_process

    prepare_spawned_process()
