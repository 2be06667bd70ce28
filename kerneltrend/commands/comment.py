"""Reading what `compare --format json` wrote. A fork may have written it, so nothing is trusted."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from collector.system.fields import Readers, one_of, reader
from collector.system.text_files import decode
from results_db.model.errors import UserError
from results_db.model.explanations import Explanation
from results_db.model.names import format_params
from results_db.model.records import Case, Quantity, now
from results_db.verdicts.comparisons.rows import Comparison, Row, Side, Verdict

_MOST_BYTES = 50_000_000
_text, _object = reader(str, "text"), reader(dict, "an object")
_number = reader(Annotated[float, Meta(gt=-1e300, lt=1e300)] | None, "a finite number or null")
# It becomes part of a link. Files from before there were findings lack it.
_finding = reader(
    Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,64}\Z")] | None, "a finding's id or null"
)
_DOCUMENT = {
    "base": _object,
    "head": _object,
    "notes": reader(list[str], "a list of texts"),
    "rows": reader(list, "a list"),
    "explanations": reader(list[dict[str, Any]] | None, "a list of objects"),
}
_SIDE: Readers = {"name": _text, "commit": lambda value: _text(value) if value else None}
_ROW = {
    "params": _object,
    "finding": _finding,
    "doubt": reader(str | None, "text or null"),
    "verdict": one_of(*(each.value for each in Verdict)),
    **dict.fromkeys(["suite", "kernel", "metric", "unit", "machine", "note"], _text),
    **dict.fromkeys(["base", "head", "ratio", "threshold"], _number),
}


def read_verdicts(paths: Sequence[Path]) -> Comparison:
    """Several files, such as one from each runner, make one comparison."""
    first, *others = (_read(file) for path in paths for file in _files(path))
    for other in others:
        if (other.base, other.head) != (first.base, first.head):
            first.notes.append(f"Some rows compare {other.head} against {other.base}.")
        first.rows += other.rows
        first.notes += other.notes
        first.explanations += other.explanations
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
        # JSON can spell half a surrogate pair, which cannot be printed.
        printable = json.dumps(json.loads(decode(content)), ensure_ascii=False)
        document = _checked(json.loads(printable.encode(errors="replace")), _DOCUMENT)
        base, head = (Side(**_checked(document[key], _SIDE)) for key in ("base", "head"))
        comparison = Comparison(base, head, notes=document["notes"])
        for number, row in enumerate(document["rows"], 1):
            place = f"row {number}: "
            comparison.rows.append(_row(**_checked(row, _ROW)))
        for number, each in enumerate(document["explanations"] or [], 1):
            place = f"explanation {number}: "
            comparison.explanations.append(_explanation(each))
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{label} is not what `kerneltrend compare --format json` writes: {place}{error}"
        ) from error
    return comparison


def _row(
    suite: str, kernel: str, params: Any, metric: str, unit: str, verdict: str, **rest: Any
) -> Row:
    if rest["ratio"] is not None and rest["ratio"] <= 0:
        raise ValueError("ratio must be above 0")
    case = Case(suite, kernel, format_params(params))
    return Row(Quantity(case, metric, unit), verdict=Verdict(verdict), **rest)


def _explanation(fields: dict[str, Any]) -> Explanation:
    named = _checked(fields, {key: _ROW[key] for key in ("suite", "kernel", "params", "machine")})
    case = [named["suite"], named["kernel"], format_params(named["params"])]
    stored = {"case": case, "machine": [named["machine"]], "uid": "", "started": str(now())}
    return Explanation.from_json(json.dumps(fields | stored))


def _checked(owner: Any, readers: Readers) -> dict[str, Any]:
    """Other keys are ignored, and errors do not repeat the untrusted value."""
    found = {}
    for key, read in readers.items():
        try:
            found[key] = read(owner.get(key) if isinstance(owner, dict) else None)
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    return found
