"""Each kind of extension is one new file, and one line that registers it."""

import shutil
import textwrap

import pytest

from support import ROOT


@pytest.fixture
def extend(project, tmp_path):
    """Works on a copy of kerneltrend, which the project then uses."""
    copy = tmp_path / "copy"
    for package in ("collector", "kerneltrend", "results_db"):
        shutil.copytree(ROOT / package, copy / package)
    project.variables["PYTHONPATH"] = str(copy)
    project.suite("kt.kernel(name='k')(lambda ctx: kt.Work(run=lambda: [0] * 7))")

    def add(file, text, registry, line):
        (copy / file).write_text(textwrap.dedent(text))
        with (copy / registry).open("a") as source:
            source.write(line + "\n")

    return add


def test_a_new_backend(project, extend):
    extend(
        "collector/backends/abacus.py",
        """
        from collector.backends.cpu import Cpu
        class Abacus(Cpu):
            name = "abacus"
            def processor(self): return "Wooden Abacus"
        """,
        "collector/backends/__init__.py",
        'BACKENDS["abacus"] = "collector.backends.abacus:Abacus"',
    )
    (row,) = project.measure("--backend", "abacus")
    assert (row.machine, row.params) == ("wooden-abacus", "backend=abacus;threads=1")


def test_a_new_instrument(project, extend):
    extend(
        "collector/instruments/length.py",
        """
        from collector.instruments.base import Instrument
        from results_db.model.metrics import Metric
        class Length(Instrument):
            metric = Metric("length", "items", exact=True)
            def sample(self): return len(self.run())
        """,
        "collector/instruments/__init__.py",
        'INSTRUMENTS.append("collector.instruments.length:Length")',
    )
    rows = {row.metric: row for row in project.measure()}
    assert (rows["length"].value, rows["length"].unit, rows["time"].status) == (7, "items", "ok")


def test_a_new_metric(project, extend):
    extend(
        "results_db/model/hits.py",
        "",
        "results_db/model/metrics.py",
        'METRICS["hits"] = Metric("hits", "", Direction.HIGHER)',
    )
    project.suite("kt.kernel(name='k')(lambda ctx: kt.Work(run=list, metrics={'hits': 3}))")
    assert {row.metric: row.better for row in project.measure()} == {
        "time": "lower",
        "hits": "higher",
    }
