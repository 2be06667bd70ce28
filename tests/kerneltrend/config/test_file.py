import hashlib

import pytest

from kerneltrend.config.file import read_config
from results_db.model.errors import UserError

CONFIG = """\
title = "Größe"
rounds = 5
build = "cmake -B {build} && cmake --build '{build}' -j"

[suites.mine]
path = "bench/a.py"
rounds = 2
build = ["make", "a b"]

[suites.gemm]
timeout = 10
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_suites_inherit_the_projects_settings_however_the_file_was_saved(project, encoding):
    project.write("kerneltrend.toml", CONFIG.replace("\n", "\r\n").encode(encoding))
    config = read_config(project.root)
    mine, gemm = config.suites["mine"].settings, config.suites["gemm"].settings
    assert (config.title, mine.rounds, gemm.rounds, gemm.timeout) == ("Größe", 2, 5, 10)
    assert mine.build == (("make", "a b"),)
    assert gemm.build == (("cmake", "-B", "{build}"), ("cmake", "--build", "{build}", "-j"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("round = 3", "did you mean 'rounds'"),
        ("rounds = 0", "rounds must be a whole number from 1, not 0"),
        ("rounds = true", "whole number"),
        ("\n\nrounds = ", "line 3|end of document"),
        ("build = 'make | tee log'", "without a shell"),
        ("build = 'make &&'", "must be a command line"),
        ("[suites.mine]", "needs path"),
        ("[suites.mine]\npath = 'a.py'\ntimeout = -1", "suites.mine.timeout must be"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(project, text, message):
    project.write("kerneltrend.toml", text)
    with pytest.raises(UserError, match=rf"kerneltrend\.toml: .*({message})"):
        read_config(project.root)


def test_a_programs_fingerprint_is_the_one_that_the_first_release_stored(project):
    project.write(
        "kerneltrend.toml",
        """
        [suites.own]
        command = "x {backend} {n}"
        unit = "us"
        params = { n = [8, 1.5, true], mode = "a" }
        cases = [{ m = 2 }]
        """,
    )
    described = (
        "Program(command=('x', '{backend}', '{n}'), result='number', unit='us', pattern=None, "
        "kernel=None, params={'n': [8, 1.5, True], 'mode': ['a']}, cases=({'m': 2},), "
        "backends=('cpu', 'cuda', 'hip', 'sycl'), device_model=None, device_pattern=None)"
    )
    suite = read_config(project.root).suites["own"]
    assert suite.fingerprint(None) == hashlib.sha256(described.encode()).hexdigest()
