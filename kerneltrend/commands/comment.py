"""Reading what `compare --format json` wrote. A fork may have written it, so nothing is trusted."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from collector.system.text_files import decode
from results_db.model.errors import UserError
from results_db.model.names import format_params
from results_db.model.records import Case, Quantity
from results_db.verdicts.comparison import Comparison, Row, Side, Verdict

_MOST_BYTES = 50_000_000


def read_verdicts(paths: Sequence[Path]) -> Comparison:
    """Several files, such as one from each runner, make one comparison."""
    first, *others = (_read(file) for path in paths for file in _files(path))
    for other in others:
        if (other.base, other.head) != (first.base, first.head):
            first.notes.append(f"Some rows compare {other.head} against {other.base}.")
        first.rows += other.rows
        first.notes += other.notes
    first.notes = list(dict.fromkeys(first.notes))
    return first


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    files = sorted(
        file for file in path.rglob("*.json") if file.is_file() and not file.is_symlink()
    )
    if not files:
        raise UserError(
            f"{path} holds no .json file; `kerneltrend compare --format json` writes one"
        )
    yield from files


def _read(file: Path) -> Comparison:
    label = "standard input" if str(file) == "-" else str(file)
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        content = source.read(_MOST_BYTES + 1)
    place = ""
    try:
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it has more than {_MOST_BYTES:,} bytes")
        document = json.loads(decode(content))
        comparison = Comparison(_side(document, "base"), _side(document, "head"))
        comparison.notes = [_text({"note": n}, "note") for n in _field(document, "notes", list)]
        for number, row in enumerate(_field(document, "rows", list), 1):
            place = f"row {number}: "
            comparison.rows.append(_row(row))
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{label} is not what `kerneltrend compare --format json` writes: {place}{error}"
        ) from error
    return comparison


def _side(document: Any, key: str) -> Side:
    side = _field(document, key, dict)
    return Side(_text(side, "name"), _text(side, "commit") if side.get("commit") else None)


def _row(row: Any) -> Row:
    params = _text({"params": format_params(_field(row, "params", dict))}, "params")
    case = Case(_text(row, "suite"), _text(row, "kernel"), params)
    if _text(row, "verdict") not in list(Verdict):
        raise ValueError(f"verdict must be one of {', '.join(Verdict)}")
    base, head, ratio, threshold = (_number(row, k) for k in ("base", "head", "ratio", "threshold"))
    if ratio is not None and ratio <= 0:
        raise ValueError("ratio must be above 0")
    return Row(
        Quantity(case, _text(row, "metric"), _text(row, "unit")),
        _text(row, "machine"),
        Verdict(row["verdict"]),
        base, head, ratio, threshold,
        _text(row, "note"),
    )  # fmt: skip


def _field(owner: Any, key: str, kind: type) -> Any:
    if not isinstance(owner, dict) or not isinstance(owner.get(key), kind):
        words: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
        raise ValueError(f"{key} must be {words[kind]}")
    return owner[key]


def _text(owner: Any, key: str) -> str:
    return str(_field(owner, key, str)).encode(errors="replace").decode()  # JSON has half pairs


def _number(row: dict[str, Any], key: str) -> float | None:
    value = row.get(key)
    if value is not None and (type(value) not in (int, float) or not abs(value) < 1e300):
        raise ValueError(f"{key} must be a finite number or null")
    return None if value is None else float(value)
