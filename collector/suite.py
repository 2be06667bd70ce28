"""A suite as configured, and where its files are in a given checkout."""

import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from collector.checkout import BuildFailed, Checkout
from collector.selection import Request
from collector.suites import is_built_in
from collector.worker.messages import Assignment


@dataclass(frozen=True)
class Settings:
    """How a suite is built and measured. Each is a key of kerneltrend.toml."""

    python: str = sys.executable
    build: tuple[tuple[str, ...], ...] = ()
    pythonpath: tuple[str, ...] = ("{build}", ".", "src")
    helpers: tuple[str, ...] = ()
    rounds: int = 3
    budget: float = 0.3
    timeout: float = 300.0
    build_timeout: float = 3600.0


@dataclass(frozen=True)
class Suite:
    name: str
    file: Path  # today's
    settings: Settings

    def file_in(self, checkout: Checkout) -> Path:
        if is_built_in(self.file) or not self.file.is_relative_to(checkout.repository):
            return self.file
        return checkout.root / self.file.relative_to(checkout.repository)

    def bring_into(self, checkout: Checkout, replace: bool) -> None:
        """Copy today's suite file and helpers to a worktree that lacks them, or on request.

        A copy, so that paths that start from `__file__` lead to that commit's code.
        """
        own = self.file_in(checkout)
        if own == self.file or (own.exists() and not replace):
            return
        helpers = [(checkout.repository / p, checkout.root / p) for p in self.settings.helpers]
        for source, target in [(self.file, own), *helpers]:
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)  # never write through a link
                shutil.copyfile(source, target)
            except OSError as error:
                raise BuildFailed(f"cannot copy {source}: {error.strerror}") from error

    def fingerprint(self, checkout: Checkout) -> str:
        file = self.file_in(checkout)
        files = sorted(file.parent.glob("*.*")) if is_built_in(file) else [file]
        return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()

    def assignment(self, checkout: Checkout, request: Request) -> Assignment:
        python = self.settings.python
        paths = [checkout.root / checkout.expand(path, python) for path in self.settings.pythonpath]
        return Assignment(
            suite=self.name,
            file=str(self.file_in(checkout)),
            request=request,
            root=str(checkout.root),
            repository=str(checkout.repository),
            import_paths=[str(path) for path in paths if path.is_dir()],
            build=str(checkout.build),
        )
