"""What `run` prints when it ends: a table of results, and where they were stored."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from rich.table import Table
from rich.text import Text

from collector.backends import BACKENDS, backend_class
from kerneltrend.reports import tables
from kerneltrend.reports.paths import short_path
from results_db.model.metrics import metric_named
from results_db.model.names import parse_pairs
from results_db.model.records import Result, Run, Status
from results_db.model.units import counted, format_number, format_value

_STYLES = {Status.OK: "green", Status.SKIPPED: "dim"}


class RunReport:
    """Collects runs, and prints them on leaving its `with` block, however that happens."""

    def __init__(self, store: Path) -> None:
        self.runs: list[tuple[Run, Sequence[Result]]] = []
        self.places: dict[str, int] = {}  # each commit's position in the history
        self.commits_skipped: int | None = None
        self._store = store
        self._unstored: Sequence[Result] = ()
        self._console = tables.console()

    @property
    def has_failures(self) -> bool:
        results = [*self._unstored, *(result for _, results in self.runs for result in results)]
        return any(r.status.failed for r in results) or any(run.failure for run, _ in self.runs)

    def show_unstored(self, results: Sequence[Result]) -> None:
        self._unstored = results
        self._show_results(results)
        print("Nothing was stored (--in-process).", file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.runs.sort(key=lambda entry: self.places.get(entry[0].commit, 0))
        if len({run.commit for run, _ in self.runs}) > 1 or any(r.failure for r, _ in self.runs):
            self._show_commits()
        else:
            self._show_results([result for _run, results in self.runs for result in results])
        if kind is KeyboardInterrupt:
            print("Interrupted; what was finished is kept.", file=sys.stderr)
        if self.commits_skipped:
            skipped = counted(self.commits_skipped, "commit")
            print(f"{skipped} needed no measuring; --again measures anew.", file=sys.stderr)
        if self.runs:
            print(self._stored_line(), file=sys.stderr)

    def _stored_line(self) -> str:
        run = self.runs[0][0]
        commits = {run.commit for run, _ in self.runs}
        at = counted(len(commits), "commit") if len(commits) > 1 else run.commit.split("T")[0][:10]
        results = [result for _, results in self.runs for result in results]
        line = (
            f"Stored {counted(len(results), 'result')} ({_by_status(results)}) for {at} on "
            f"{run.machine.name} in {short_path(self._store)}."
        )
        if any(run.dirty for run, _ in self.runs):
            line += "\nThe work tree has edits, so this run is marked dirty and joins no trend."
        return line

    def _show_results(self, results: Sequence[Result]) -> None:
        """A table for each kernel, under the parameters that all its cases share."""
        by_kernel: dict[tuple[str, str], list[Result]] = {}
        for result in results:
            by_kernel.setdefault(result.quantity.case[:2], []).append(result)
        for (suite, kernel), own in by_kernel.items():
            params = [parse_pairs(result.quantity.case.params) for result in own]
            shared = {k: v for k, v in params[0].items() if all(p.get(k) == v for p in params)}
            table = tables.table(["case"], ["time", "spread", "GFLOP/s", "GB/s"], ["status"])
            for result, pairs in zip(own, params, strict=True):
                label = " ".join(f"{k}={v}" for k, v in pairs.items() if k not in shared) or kernel
                if not metric_named(result.quantity.metric).is_main:
                    label = f"  {result.quantity.metric}"
                table.add_row(label, *_figures(result), _status(result, pairs.get("backend")))
            heading = " ".join(f"{key}={value}" for key, value in shared.items())
            title = Text.assemble((f"{suite}/{kernel}", "bold"), "  ", (heading, "dim"))
            self._console.print(title)
            self._print(table)
        self._show_reasons([(r.quantity.case.name, r) for r in results])

    def _show_commits(self) -> None:
        table = tables.table(["commit", "suite"], [], ["results"])
        failures = []
        for run, results in self.runs:
            failed = run.failure or any(result.status.failed for result in results)
            outcome = "not measured" if run.failure else _by_status(results)
            table.add_row(run.commit[:10], run.suite, Text(outcome, "red" if failed else ""))
            if not run.failure:
                failures += [(f"{run.commit[:10]} {r.quantity.case.name}", r) for r in results]
        self._print(table)
        for run, _ in self.runs:
            if run.failure:
                self._show_reason(run.commit[:10], Status.ERROR, run.failure)
        self._show_reasons([pair for pair in failures if pair[1].status.failed])

    def _show_reasons(self, labelled: Sequence[tuple[str, Result]]) -> None:
        """Each reason once, under the first case that has it."""
        cases: dict[tuple[Status, str], dict[str, None]] = {}
        for label, result in labelled:
            if result.reason:
                cases.setdefault((result.status, result.reason), {})[label] = None
        for (status, reason), labels in cases.items():
            more = f" and {len(labels) - 1} more" if len(labels) > 1 else ""
            self._show_reason(next(iter(labels)) + more, status, reason)

    def _show_reason(self, label: str, status: Status, reason: str) -> None:
        heading = Text.assemble((status.value, _STYLES.get(status, "red")), f": {label}")
        self._console.print(heading, "\n  " + reason.replace("\n", "\n  "), sep="", soft_wrap=True)

    def _print(self, table: Table) -> None:
        self._console.print(table)
        self._console.print()


def _figures(result: Result) -> list[str]:
    if (value := result.value) is None:
        return [""] * 4
    rates = [
        format_number(n / value / 1e9) if n and value else "" for n in (result.flops, result.bytes)
    ]
    spread = "" if result.spread is None else f"±{result.spread:.1%}"
    return [format_value(value, result.quantity.unit), spread, *rates]


def _status(result: Result, backend: str | None) -> Text:
    remarks = []
    if result.checked is False:
        remarks.append("unchecked")
    usual = backend_class(backend).usual_timer if backend in BACKENDS else None
    if usual and result.timer not in (None, usual):
        remarks.append(f"timer: {result.timer}")
    if "throttled" in parse_pairs(result.telemetry or ""):
        remarks.append("throttled")
    text = Text(result.status.value, _STYLES.get(result.status, "red"))
    return text.append(f" ({', '.join(remarks)})", "yellow") if remarks else text


def _by_status(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[each]:,} {each.value}" for each in Status if counts[each]) or "none"
