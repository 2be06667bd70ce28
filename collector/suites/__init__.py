"""The built-in suites. Each folder with a `suite.py` is one, written against the public API."""

from pathlib import Path

_FOLDER = Path(__file__).resolve().parent


def built_in_suites() -> dict[str, Path]:
    return {file.parent.name: file for file in sorted(_FOLDER.glob("*/suite.py"))}


def is_built_in(file: Path) -> bool:
    return file.parent.parent == _FOLDER


def module_name(file: Path) -> str:
    """A user's suite is often named like the package that it measures, so it gets a prefix."""
    if is_built_in(file):
        return f"{__name__}.{file.parent.name}.suite"
    return f"kerneltrend_suite_{file.stem}"
