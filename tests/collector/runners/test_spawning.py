"""A kernel's spawned processes have its suite, and its commit's code."""

import pytest

from support import QUICK, ROOT

SUITE = """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from dataclasses import dataclass

    @dataclass
    class Job:
        number: int

    def work(job):
        import mylib
        return Job(job.number * mylib.FACTOR)

    @kt.kernel(method=["spawn", "forkserver"])
    def pooled(ctx, method):
        import mylib
        pool = ProcessPoolExecutor(1, multiprocessing.get_context(method))
        return kt.Work(
            run=lambda: pool.submit(work, Job(3)).result(60).number,
            expect=lambda: 3 * mylib.FACTOR,
            metrics={"factor": mylib.FACTOR},
        )
"""
# As an editable install has: it leads to the user's checkout, and not through sys.path.
FINDER = """
    import sys
    from importlib.util import spec_from_file_location

    class Finder:
        def find_spec(name, path=None, target=None):
            return spec_from_file_location(name, {file!r}) if name == "mylib" else None

    sys.meta_path.append(Finder)
"""


@pytest.fixture
def installed(project, tmp_path):
    project.suite(SUITE)
    file = project.write("inner/mylib.py", "FACTOR = 2")
    project.write("../hooks/sitecustomize.py", FINDER.format(file=str(file)))
    project.variables["PYTHONPATH"] = f"{tmp_path / 'hooks'}:{ROOT}"
    return project


def test_at_an_old_commit(installed):
    installed.commit()
    installed.write("inner/mylib.py", "FACTOR = 50")
    installed.commit()
    rows = installed.measure("--commits", "HEAD~1^!")
    assert [(row.status, row.value) for row in rows if row.metric == "factor"] == [("ok", 2)] * 2
    assert not list(installed.root.rglob("__pycache__"))


def test_in_process(installed):
    assert installed("run", "bench.py", "--in-process", *QUICK).stdout.count(" ok") == 2
