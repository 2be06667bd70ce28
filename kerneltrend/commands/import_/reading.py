"""Reading the files at a path, and what there is to say about them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from collector.importers import NeedsOption, NoResults, UnknownFormat, read_source
from collector.importers.guidance import Guidance
from collector.importers.walking import sources
from results_db.model.batch import Batch
from results_db.model.errors import UserError, unknown_name
from results_db.model.records import Result
from results_db.model.units import counted
from results_db.store.writing import Added

_MOST_REASONS = 10
_NAMING_THE_CPU = ("pytest-benchmark", "pyperf", "asv")  # whatever did the work
_GPU_WORD = re.compile(r"(?<![a-z])(gpu|cuda|cupy|cudf|cublas|rocm|triton)(?![a-z])", re.IGNORECASE)


class TableReading(NamedTuple):
    label: str
    kernel: str  # empty if a column names it
    columns: dict[str, str]  # what each was taken for


class ReadFile(NamedTuple):
    batch: Batch
    is_wide: bool


@dataclass
class ImportReport:
    formats: Counter[str] = field(default_factory=Counter)  # files of each
    statuses: Counter[str] = field(default_factory=Counter)
    added: Added = field(default=Added(0, 0))
    commits: int = 0
    tables: list[TableReading] = field(default_factory=list)
    used_unit: bool = False
    newest: list[Result] = field(default_factory=list)  # only if a rule names a baseline
    notes: list[str] = field(default_factory=list)
    on_a_gpu: list[str] = field(default_factory=list)  # notes, for files that name only a CPU
    errors: list[str] = field(default_factory=list)  # nothing of these files was stored


def read_path(
    path: Path, scratch: Path, guidance: Guidance, report: ImportReport
) -> Iterator[ReadFile]:
    unknown: list[str] = []
    left_out: list[str] = []
    outcomes = sum(report.formats.values()) + len(report.errors)
    try:
        for source, named in sources(path, scratch):
            if isinstance(source, UserError):
                report.errors.append(str(source))
                continue
            source.guidance = guidance
            try:
                name, batch = read_source(source)
            except UserError as error:
                is_wanted = named or (isinstance(error, NeedsOption) and guidance != Guidance())
                if is_wanted or not isinstance(error, NoResults):
                    report.errors.append(str(error))
                elif isinstance(error, UnknownFormat):
                    unknown.append(source.label)
                else:
                    left_out.append(str(error))
                continue
            report.formats[name] += 1
            report.statuses.update(dict(batch.results["status"].value_counts()))
            report.notes = list(dict.fromkeys(report.notes + source.notes))
            if name in _NAMING_THE_CPU and not report.on_a_gpu:
                report.on_a_gpu += _signs_of_a_gpu(source.label, batch)
            report.used_unit |= source.used_unit
            if source.columns:
                report.tables.append(TableReading(source.label, source.kernel, source.columns))
            yield ReadFile(batch, is_wide=bool(source.columns))
    except UserError as error:
        report.errors.append(str(error))
    if outcomes == sum(report.formats.values()) + len(report.errors):
        report.errors += left_out[:_MOST_REASONS] or [
            f"{path} holds no result file in a known format"
        ]
        return
    report.notes += [f"left out a file: {reason}" for reason in left_out[:_MOST_REASONS]]
    if more := len(left_out[_MOST_REASONS:]):
        report.notes.append(f"left out {counted(more, 'more file')} for such reasons")
    if unknown:
        report.notes.append(
            f"left out {counted(len(unknown), 'file')} in no known format, such as {unknown[0]}"
        )


def _signs_of_a_gpu(label: str, batch: Batch) -> list[str]:
    names = {text for each in batch.quantities for text in each.case}
    word = _GPU_WORD.search(" ".join(sorted(names | {run.environment for run in batch.runs})))
    if not word:
        return []
    return [
        f"{label} mentions {word[0]}, but its format names only the CPU, under which it is filed. "
        "If a GPU did the work, import it with --processor MODEL"
    ]


def check_guidance(guidance: Guidance, report: ImportReport) -> None:
    """An option that had no effect is most likely a mistake."""
    titles = {title.lower(): title for table in report.tables for title in table.columns}
    for title in guidance.columns:
        if title.lower() not in titles and not report.errors:
            raise unknown_name("column", title, titles.values())
    if guidance.unit and not report.used_unit:
        report.notes.append("the results name their own units, so --unit was not used")
    kernels = Counter(table.kernel for table in report.tables if table.kernel)
    if guidance.kernel and not kernels:
        report.notes.append("the results name their own kernels, so --kernel was not used")
    report.notes += [
        f"{count} files are of the kernel {kernel}; cases that they share count as repeated runs"
        for kernel, count in kernels.items()
        if count > 1
    ]
