"""The manual's examples, run in order in a scratch repository.

The words after a block's language say what to do with it:

    file=NAME [commit=SUBJECT]  save it, and commit it
    (none)                      run an `sh` or `python` block; read a `toml` block as a config
    exit=N                      the block's last command must end with this status
    gpu, sycl                   run it only with such a device
    install                     do not run it: it installs packages, as CI itself does
    shows="A|B"                 the output of the block before; both must hold these phrases
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import typer

from kerneltrend.cli.main import app
from kerneltrend.config.file import read_config
from support import COMMAND, ROOT, needs

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# Pages that go on in another page's project.
SEQUELS = {"tutorial.md": ["store.md", "site.md"], "cpp.md": ["hunting.md", "ci.md"]}
FENCED = re.compile(r"^```(\w+) ?(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    notes: dict
    text: str


def blocks(page):
    return [
        Block(language, dict(word.partition("=")[::2] for word in shlex.split(notes)), text)
        for language, notes, text in FENCED.findall(page.read_text())
    ]


def runs_on(block, device):
    marks = block.notes.keys() & {"file", "install", "gpu", "sycl"}
    return block.language in ("sh", "python") and marks == {device} - {"cpu"}


def examples():
    sequels = {name for names in SEQUELS.values() for name in names}
    for page in PAGES:
        if page.name not in sequels and any(runs_on(each, "cpu") for each in blocks(page)):
            pages = [page, *map(page.with_name, SEQUELS.get(page.name, ()))]
            yield pytest.param(pages, "cpu", id=page.name)
        for device in ("gpu", "sycl"):
            if any(runs_on(each, device) for each in blocks(page)):
                mark = getattr(pytest.mark, device)
                yield pytest.param([page], device, id=f"{page.name}-{device}", marks=mark)


def output_of(project, block):
    status = int(block.notes.get("exit", 0))
    if block.language == "python":
        return output_of_program(project, [sys.executable, "-c", block.text], status)
    output, lines = "", block.text.splitlines()
    for line in lines:
        expected = status if line is lines[-1] else 0
        if re.fullmatch(r"kerneltrend [^|$<>*]*", line):  # no shell, so it can start warm
            done = project(*shlex.split(line, comments=True)[1:], status=expected)
            output += done.stderr + done.stdout
        else:
            script = f'kerneltrend() {{ {shlex.join(COMMAND)} "$@"; }}\n{line}'
            output += output_of_program(project, ["bash", "-o", "pipefail", "-c", script], expected)
    return output


def output_of_program(project, command, status):
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == status, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stderr + done.stdout


@pytest.mark.parametrize(("pages", "device"), list(examples()))
def test_the_examples_work_and_print_what_the_manual_shows(project, pages, device):
    if pages[0].name == "cpp.md":
        has_headers = Path("/usr/include/benchmark").exists()
        needs(shutil.which("cmake") and has_headers, "CMake with Google Benchmark")
        needs(shutil.which("valgrind"), "valgrind")
    if "git init" not in pages[0].read_text():
        project.commit("Start")
    output = None
    for block in (block for page in pages for block in blocks(page)):
        if "file" in block.notes:
            project.write(block.notes["file"], block.text)
            if "commit" in block.notes:
                project.commit(block.notes["commit"])
        elif "shows" not in block.notes:
            output = output_of(project, block) if runs_on(block, device) else None
        elif output is not None:
            for phrase in block.notes["shows"].split("|"):
                assert phrase in block.text
                assert phrase in output, output


def test_every_piece_of_config_is_valid(tmp_path):
    pieces = [each for page in PAGES for each in blocks(page) if each.language == "toml"]
    assert pieces
    for piece in pieces:
        (tmp_path / "kerneltrend.toml").write_text(piece.text)
        read_config(tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        prose = FENCED.sub("", page.read_text())
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def names_in(group, prefix):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from names_in(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"
            options = (each.opts[0] for each in command.params)
            yield from (option for option in options if option.startswith("-"))


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = set(names_in(typer.main.get_command(app), "kerneltrend"))
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", manual)] == []
