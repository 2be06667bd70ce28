"""A delimited text file as columns, however it was saved, with errors that name the line."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from collector.importers.cells import number_reader
from collector.system.text_files import encoding_of
from results_db.model.errors import UserError
from results_db.store.export import FORMULA_START

Cell = TypeVar("Cell")

_HEADER_SEARCH_LINES = 1000
_CHUNK_ROWS = 200_000
_LONGEST_HEADER = 1 << 16
_ESCAPED_FORMULA = re.compile(f"'(?={FORMULA_START})")


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    titles: list[str]  # as written

    @property
    def names(self) -> list[str]:
        return [re.sub(r"[\s-]+", "_", title.strip().lower()) for title in self.titles]


class Column(NamedTuple, Generic[Cell]):
    """The distinct values, and each row's index among them: a million rows have few."""

    codes: NDArray[np.integer]
    values: list[Cell]

    def where(self, test: Callable[[Cell], bool]) -> NDArray[np.bool_]:
        return np.array([test(value) for value in self.values], bool).take(self.codes)

    def at(self, row: int) -> Cell:
        return self.values[int(self.codes[row])]


def find_header(path: Path, is_header: Callable[[list[str]], bool]) -> Header | None:
    """The first line whose column names pass the test. Titles and log lines may precede it."""
    with path.open(encoding=_encoding(path), errors="replace") as file:
        lines = iter(lambda: file.readline(_LONGEST_HEADER), "")
        for number, line in enumerate(islice(lines, _HEADER_SEARCH_LINES)):
            for separator in ",;\t|":
                if separator in line:
                    titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    if is_header((header := Header(number, separator, titles)).names):
                        return header
    return None


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        return encoding_of(file.read(200))


def _floats(cells: NDArray[np.object_]) -> NDArray[np.float64]:
    return np.where(cells == "", "nan", cells).astype(np.float64)


def _codes(cells: NDArray[np.object_], distinct: dict[str, int]) -> NDArray[np.int32]:
    codes, texts = pd.factorize(cells)
    return np.array([distinct.setdefault(t, len(distinct)) for t in texts], np.int32).take(codes)


class Table:
    """The rows below a header, without empty ones and repeats of the header."""

    def __init__(
        self,
        path: Path,
        label: str,
        header: Header,
        numeric: Collection[str],
        fewest_cells: int | None = None,
    ) -> None:
        self._path, self._label, self._header = path, label, header
        self._encoding = _encoding(path)
        self._names = [name or f"column_{i + 1}" for i, name in enumerate(header.names)]
        for name in self._names:
            if self._names.count(name) > 1:
                raise UserError(f"{label}, line {header.line + 1}: two columns are named {name!r}")
        try:
            # Many times faster, but only for plain numbers.
            self._frame = self._read(numeric)
        except ValueError:
            self._frame = self._read(())
        self._drop_filler_rows()
        self._reject_cut_end(min(fewest_cells or len(self._names), len(self._names)))

    def __len__(self) -> int:
        return len(self._frame)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def filled_columns(self) -> list[str]:
        return [name for name in self._names if not self._is(name, "").all()]

    def texts(self, name: str) -> list[str]:
        """The distinct cells of a column."""
        if name not in self:
            return [""]
        cells = self._frame[name].cat.categories
        return [
            text[1:] if _ESCAPED_FORMULA.match(text) else text
            for text in (normalize("NFC", cell.strip().replace("\xa0", " ")) for cell in cells)
        ]

    def column(self, name: str, read: Callable[[str], Cell]) -> Column[Cell]:
        """Pass each distinct cell through `read`. A missing column counts as empty cells."""
        codes = (
            self._frame[name].cat.codes.to_numpy() if name in self else np.zeros(len(self), "i1")
        )
        distinct: dict[Cell, int] = {}
        renumbered = []
        for code, text in enumerate(self.texts(name)):
            try:
                renumbered.append(distinct.setdefault(read(text), len(distinct)))
            except ValueError as error:
                shown = text if len(text) < 80 else text[:77] + "…"
                raise self.error(codes == code, f"{name} {shown!r} {error}") from None
        return Column(np.array(renumbered, codes.dtype)[codes], list(distinct))

    def cells(self, name: str) -> list[str]:
        column = self.column(name, str)
        return [column.values[code] for code in column.codes.tolist()]

    def holds_numbers(self, name: str) -> bool:
        try:
            self.numbers(name)
        except UserError:
            return False
        return True

    def numbers(self, name: str) -> NDArray[np.float64]:
        if name in self and self._frame[name].dtype == np.float64:
            return self._frame[name].to_numpy(np.float64, copy=True)
        column = self.column(name, number_reader(self.texts(name), self._header.separator))
        return np.array(column.values, np.float64).take(column.codes)

    def error(self, rows: NDArray[np.bool_], problem: str) -> UserError:
        """The error for the first of the marked rows."""
        record = int(self._frame.index[int(rows.argmax())])
        line = next(islice(self._records(), record, None), (0, []))[0]
        return UserError(f"{self._label}, line {line}: {problem}")

    def error_at(self, row: int, problem: str) -> UserError:
        return self.error(np.arange(len(self)) == row, problem)

    def _read(self, numeric: Collection[str]) -> pd.DataFrame:
        """Numbers for the numeric columns, and categories of text for all the others."""
        parts: dict[str, list[Any]] = {name: [] for name in self._names}
        distinct: dict[str, dict[str, int]] = {name: {} for name in self._names}
        try:
            with self._open() as file, warnings.catch_warnings():
                warnings.simplefilter("error", pd.errors.ParserWarning)
                # All as text: pandas' own categories would turn the hash 0012345 into a number.
                for chunk in pd.read_csv(
                    file,
                    sep=self._header.separator,
                    header=None,
                    names=self._names,
                    index_col=False,
                    dtype=object,
                    na_filter=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    chunksize=_CHUNK_ROWS,
                ):
                    for name, column in parts.items():
                        cells = chunk[name].to_numpy()
                        column.append(
                            _floats(cells) if name in numeric else _codes(cells, distinct[name])
                        )
        except UnicodeDecodeError:
            if self._encoding != "utf-8":
                raise UserError(f"{self._label} is not {self._encoding} text to its end") from None
            self._encoding = "cp1252"  # what Excel writes as plain CSV
            return self._read(numeric)
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            raise self._malformed() from None
        columns: dict[str, Any] = {
            name: np.concatenate(column or [np.empty(0, float if name in numeric else int)])
            for name, column in parts.items()
        }
        for name in columns.keys() - set(numeric):
            categories = pd.Index(list(distinct[name]), dtype=object)
            columns[name] = pd.Categorical.from_codes(columns[name], categories)
        return pd.DataFrame(columns, copy=False)

    def _open(self) -> Any:
        """The file, just below its header."""
        file = self._path.open(encoding=self._encoding)
        for _ in range(self._header.line + 1):
            file.readline(_LONGEST_HEADER)
        return file

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record with the line on which it starts. Slow, so only where in doubt."""
        csv.field_size_limit(1 << 30)
        with self._open() as file:
            reader = csv.reader(file, delimiter=self._header.separator, skipinitialspace=True)
            start = 0
            for cells in reader:
                yield self._header.line + 2 + start, cells
                start = reader.line_num

    def _malformed(self) -> UserError:
        line = self._header.line + 2
        for line, cells in self._records():
            if len(cells) > len(self._names):
                return UserError(
                    f"{self._label}, line {line}: {len(cells)} fields, but the header has "
                    f"{len(self._names)}; quote any cell that holds {self._header.separator!r}"
                )
        return UserError(
            f"{self._label}, line {line}: a quote is never closed; is the file cut off?"
        )

    def _is(self, name: str, text: str) -> NDArray[np.bool_]:
        cells = self._frame[name]
        if cells.dtype == np.float64:
            return np.asarray(cells.isna() if text == "" else np.zeros(len(cells), bool))
        matches = [cell.strip().lower() == text for cell in cells.cat.categories]
        return np.array(matches, bool).take(cells.cat.codes.to_numpy())

    def _drop_filler_rows(self) -> None:
        empty, repeated = np.ones(len(self), bool), np.ones(len(self), bool)
        for name, title in zip(self._names, self._header.titles, strict=True):
            empty &= self._is(name, "")
            if name != self._names[0]:  # which may start with another file's byte-order mark
                repeated &= self._is(name, title.strip().lower())
        if (empty | repeated).any():
            self._frame = self._frame[~(empty | repeated)].apply(
                lambda cells: (
                    cells if cells.dtype == np.float64 else cells.cat.remove_unused_categories()
                )
            )

    def _reject_cut_end(self, fewest_cells: int) -> None:
        """A last line without a line end is fine, unless it also looks unfinished."""
        with self._path.open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - 4))
            end = file.read().strip(b"\0")
        if end.endswith((b"\n", b"\r")) or not len(self):
            return
        line, cells = deque(self._records(), maxlen=1)[0]
        if not any(cell.strip() for cell in cells):
            return
        # "ms" cut to "m" would pass for a unit of its own.
        half_a_unit = (
            self._names[-1] == "unit"
            and self._is("unit", cells[-1].strip().lower()).sum() == 1
            and any(unit.startswith(cells[-1]) for unit in set(self.texts("unit")) - {cells[-1]})
        )
        if len(cells) < fewest_cells or half_a_unit:
            raise UserError(f"{self._label}, line {line}: the file ends in the middle of a row")
