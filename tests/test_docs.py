"""The manual's examples, run in order in a scratch repository.

A block marked `file=NAME` is saved and committed. An `sh` block is run, a line at a time, and so
is an unnamed `python` block. `sh gpu` needs a GPU, and `sh sycl` a SYCL device; `sh install` is
what CI itself does.
"""

import os
import re
import shlex
import subprocess
import sys

import pytest

from kerneltrend.cli.main import app
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+) ?(.*?)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples():
    for page in PAGES:
        found = {(language, note) for language, note, _ in blocks(page)}
        if found & {("sh", ""), ("python", "")}:
            yield pytest.param(page, "", id=page.name)
        if ("sh", "gpu") in found:
            yield pytest.param(page, "gpu", id=f"{page.name}-gpu", marks=pytest.mark.gpu)
        if ("sh", "sycl") in found:
            yield pytest.param(page, "sycl", id=f"{page.name}-sycl", marks=pytest.mark.sycl)


@pytest.mark.parametrize(("page", "kind"), list(examples()))
def test_the_examples_work(project, page, kind):
    project.commit("Start")
    shell_function = f'kerneltrend() {{ "{sys.executable}" -m kerneltrend "$@"; }}\n'
    for language, note, text in blocks(page):
        if note.startswith("file="):
            project.write(note.removeprefix("file="), text)
            project.commit()
        elif (note, language) == (kind, "sh") and re.fullmatch(
            r"(kerneltrend [^|$<>*\\\n]*\n)+", text
        ):
            for line in text.splitlines():  # nothing here needs a shell
                project(*shlex.split(line, comments=True)[1:])
        elif note == kind and language in ("sh", "python"):
            program = ["bash", "-eo", "pipefail", "-c", shell_function + text]
            command = program if language == "sh" else [sys.executable, "-c", text]
            done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = PAGES[0].read_text()
    assert all(os.path.relpath(page, ROOT) in readme for page in PAGES[1:])


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name in [
        *(command.name for command in app.registered_commands),
        "nodes run",
        "nodes report",
    ]:
        assert f"kerneltrend {name}" in manual
