"""How a suite is built and measured. Each field is a key of kerneltrend.toml."""

import sys
from dataclasses import dataclass
from pathlib import Path

from collector.instruments import DEFAULT_INSTRUMENT
from collector.workspace.checkout import Checkout


@dataclass(frozen=True)
class Settings:
    python: str = sys.executable
    build: tuple[tuple[str, ...], ...] = ()
    pythonpath: tuple[str, ...] = ("{build}", ".", "src")
    helpers: tuple[str, ...] = ()
    measure: tuple[str, ...] = (DEFAULT_INSTRUMENT,)
    environments: tuple[str, ...] | None = None  # of one suite; by default, its kind decides
    strict: bool = False
    rounds: int = 3
    budget: float = 0.3
    timeout: float = 300.0
    build_timeout: float = 3600.0

    def import_paths(self, checkout: Checkout) -> list[Path]:
        paths = (checkout.root / checkout.expand(path, self.python) for path in self.pythonpath)
        return [path for path in (checkout.installed, *paths) if path and path.is_dir()]
