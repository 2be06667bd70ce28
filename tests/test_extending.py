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
        'INSTRUMENTS["length"] = "collector.instruments.length:Length"',
    )
    rows = {row.metric: row for row in project.measure("--measure", "time,length")}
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


def test_a_new_runner(project, extend):
    extend(
        "collector/runners/lengths.py",
        """
        from dataclasses import dataclass
        from collector.engine.rounds import Round
        from collector.engine.runner import Listing, Runner
        from collector.engine.selection import KnownNames
        from collector.runners.suite import Suite
        from results_db.model.records import Case, Quantity, Result

        @dataclass(frozen=True)
        class Lengths(Suite):
            file: str
            KEYS = {"length_of": str}
            @classmethod
            def from_config(cls, name, settings, keys, root): return cls(name, settings, keys["length_of"])
            def fingerprint(self, checkout): return self.file
            def runner(self, checkout, request, tick): return Reader(self.name, checkout.root / self.file)

        @dataclass
        class Reader(Runner):
            suite: str
            path: object
            def listing(self): return Listing("disk", {}, [Case(self.suite, "file", "")], KnownNames())
            machine_alone = listing
            def measure(self, case, budget_s, plan):
                return Round([Result(Quantity(case, "size", "bytes"), value=len(self.path.read_text()))])
        """,
        "collector/runners/__init__.py",
        'SUITE_KINDS["length_of"] = "collector.runners.lengths:Lengths"',
    )
    project.write("kerneltrend.toml", '[suites.sizes]\nlength_of = "data"')
    for text in ("abc", "abcde"):
        project.write("data", text)
        project.commit()
    project("run", "--commits", "main")
    assert sorted(row.value for row in project.rows()) == [3, 5]


def test_a_new_importer(project, extend):
    extend(
        "collector/importers/stopwatch.py",
        """
        from collector.importers import results
        from results_db.model.batch import Batch
        from results_db.model.records import Machine, Run
        def recognises(source): return source.first_has("laps", "ms")
        def read(source):
            what = results.quantity(results.case("stopwatch", "lap"), "ms")
            found = results.measured(what, "ms", samples=[lap["ms"] for lap in source.json["laps"]])
            return Batch.of([(Run("", Machine("")), [found])])
        """,
        "collector/importers/__init__.py",
        'FORMATS["stopwatch"] = "stopwatch"',
    )
    project.commit()
    project("import", project.write("laps.json", '{"laps": [{"ms": 4}, {"ms": 2}, {"ms": 3}]}'))
    assert [row.value for row in project.rows()] == [0.003]
