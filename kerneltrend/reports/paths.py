"""Paths as commands print them."""

from pathlib import Path


def short_path(path: Path) -> str:
    """Relative to here, if it lies below."""
    path = path.absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
