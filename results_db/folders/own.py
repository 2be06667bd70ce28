"""Telling kerneltrend's own folders from the user's."""

from pathlib import Path

OWN_FOLDER = ".kerneltrend"
SITE_MARK = "kerneltrend-site.txt"


def make_folder(folder: Path) -> None:
    """Create a folder for our files. Our own `.kerneltrend` hides itself from git."""
    folder.mkdir(parents=True, exist_ok=True)
    for each in (folder, *folder.parents):
        if each.name == OWN_FOLDER and not (each / ".gitignore").exists():
            (each / ".gitignore").write_text("*\n")


def is_site(folder: Path) -> bool:
    return (folder / SITE_MARK).is_file()
