"""Writing the `measurements` view as long CSV, JSON or Parquet."""

import json
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from results_db.model.names import parse_pairs, typed_value
from results_db.store.connection import reading

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text; cells that
# already have apostrophes there get one more, so that import can always take one off.
FORMULA_START = r"'*[=+\-@\t\r]"

# Commits that no repository knows keep their place only through the order of the rows.
_ORDERED = """
    FROM measurements
    JOIN (SELECT hash, date AS commit_date, if(in_git, 0, rowid) AS arrival FROM commits)
      ON hash = "commit"
    ORDER BY commit_date, arrival, "commit", date, run, suite, kernel, params, metric, unit"""


def export(store: Path, file_format: str, target: Path) -> None:
    with reading(store) as db:
        types = {row[0]: row[1] for row in db.execute("DESCRIBE measurements").fetchall()}
        if file_format == "json":
            _write_json(db, list(types), target)
        elif file_format == "csv":
            cells = ", ".join(
                f'{_csv_cell(name, kind)} AS "{name}"' for name, kind in types.items()
            )
            db.sql(f"SELECT {cells} FROM (SELECT measurements.* {_ORDERED})").write_csv(
                str(target), header=True
            )
        else:
            db.sql(f"SELECT measurements.* {_ORDERED}").write_parquet(
                str(target), compression="zstd"
            )


def _csv_cell(name: str, sql_type: str) -> str:
    if sql_type == "VARCHAR":
        return f"""nullif(regexp_replace("{name}", $$^({FORMULA_START})$$, $$'\\1$$), '')"""
    if sql_type == "TIMESTAMP":
        return f"""strftime("{name}", '%Y-%m-%dT%H:%M:%S.%fZ')"""
    if sql_type == "DOUBLE[]":
        return f"""array_to_string("{name}", ' ')"""
    return f'"{name}"'


def _write_json(db: DuckDBPyConnection, columns: list[str], target: Path) -> None:
    cursor = db.execute(f"SELECT measurements.* {_ORDERED}")
    objects: dict[tuple[str, str], dict[str, Any]] = {}

    def as_object(column: str, text: str) -> dict[str, Any]:
        if (column, text) not in objects:
            read = str if column == "environment" else typed_value  # 3.10 is not 3.1
            objects[column, text] = {key: read(value) for key, value in parse_pairs(text).items()}
        return objects[column, text]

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
