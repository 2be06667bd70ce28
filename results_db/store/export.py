"""The `measurements` view as a DataFrame, long CSV, JSON or Parquet."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from results_db.model.names import parse_pairs, typed_value
from results_db.store.connection import reading

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text; cells that
# already have apostrophes there get one more, so that import can always take one off.
FORMULA_START = r"'*[=+\-@\t\r]"

# Commits that no repository knows keep their place only through the order of the rows.
_ROWS = """
    SELECT measurements.* FROM measurements
    JOIN (SELECT hash, date AS commit_date, if(in_git, 0, rowid) AS arrival FROM commits)
      ON hash = "commit"
    ORDER BY commit_date, arrival, "commit", date, run, suite, kernel, params, metric, unit"""


def load(db: str | os.PathLike[str] = ".kerneltrend/results.duckdb") -> pd.DataFrame:
    """The `measurements` view: a row for each result of a run, with the long CSV's columns.

    The file is closed again at once, so a notebook never blocks a run.
    """
    with reading(Path(db)) as connection:
        return connection.execute("FROM measurements").df()


def export(store: Path, file_format: str, target: Path) -> None:
    with reading(store) as db:
        types = {row[0]: row[1] for row in db.execute("DESCRIBE measurements").fetchall()}
        if file_format == "json":
            _write_json(db, list(types), target)
        elif file_format == "csv":
            cells = (f'{_csv_cell(name, kind)} AS "{name}"' for name, kind in types.items())
            db.sql(f"SELECT {', '.join(cells)} FROM ({_ROWS})").write_csv(str(target), header=True)
        else:
            db.sql(_ROWS).write_parquet(str(target), compression="zstd")


def _csv_cell(name: str, sql_type: str) -> str:
    if sql_type == "VARCHAR":
        return f"""nullif(regexp_replace("{name}", $$^({FORMULA_START})$$, $$'\\1$$), '')"""
    if sql_type == "TIMESTAMP":
        return f"""strftime("{name}", '%Y-%m-%dT%H:%M:%S.%fZ')"""
    if sql_type == "DOUBLE[]":
        return f"""array_to_string("{name}", ' ')"""
    return f'"{name}"'


def _write_json(db: DuckDBPyConnection, columns: list[str], target: Path) -> None:
    cursor = db.execute(_ROWS)

    @cache
    def as_object(column: str, text: str) -> dict[str, Any]:
        read = str if column == "environment" else typed_value  # 3.10 is not 3.1
        return {key: read(value) for key, value in parse_pairs(text).items()}

    with target.open("w", encoding="utf-8") as file:
        file.write("[")
        separator = "\n"
        while rows := cursor.fetchmany(10_000):
            for row in rows:
                record = dict(zip(columns, row, strict=True))
                for column in ("params", "environment", "telemetry"):
                    record[column] = as_object(column, record[column] or "")
                if record["date"]:
                    record["date"] = record["date"].isoformat() + "Z"
                file.write(separator + json.dumps(record, ensure_ascii=False, allow_nan=False))
                separator = ",\n"
        file.write("\n]\n")
