"""Which commit made which kernel slower, on which machine, and whether to believe it.

The names in `__all__` are the whole public API. They load on first use, so that neither a
worker nor `--help` pays for libraries that it does not need.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collector.engine.api import Context, Skip, Work, kernel
    from collector.engine.selection import Selection
    from results_db.store.export import load

__version__ = "0.1.0"
__all__ = ["Context", "Selection", "Skip", "Work", "kernel", "load"]

_HOMES = {"Selection": "collector.engine.selection", "load": "results_db.store.export"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'kerneltrend' has no attribute {name!r}")
    from collector import registered

    return registered(f"{_HOMES.get(name, 'collector.engine.api')}:{name}")


def __dir__() -> list[str]:
    return list(__all__)
