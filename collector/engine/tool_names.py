"""The names of asv's and pytest's cases, which are the same whether imported or run here."""

import hashlib
import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from results_db.model.names import format_params, natural_key
from results_db.model.records import Case

_LONGEST_VALUE = 120
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_UNSERIALISABLE = re.compile(r"UNSERIALIZABLE\[(?:<class '(.*)'>|(.*))\]", re.DOTALL)
# A mock's number, or numbers that may well be random.
_UNSTEADY = re.compile(r"\n|\bid='\d+'|\b(array|tensor)\(.*\d\.\d")


def named_case(suite: str, kernel: object, params: Mapping[str, object] | None = None) -> Case:
    if not isinstance(kernel, str) or not kernel.strip():
        raise ValueError(f"a benchmark's name must be text, not {kernel!r}")
    return Case(valid_text(suite), valid_text(kernel), valid_text(format_params(params or {})))


def valid_text(text: str) -> str:
    """JSON can spell half a surrogate pair, which no database takes."""
    return unicodedata.normalize("NFC", text.strip().encode(errors="replace").decode())


def asv_parameters(
    names: Sequence[str], axes: Sequence[Sequence[str]], shared: Mapping[str, object]
) -> Iterator[dict[str, object]]:
    """For each case, in asv's order, from the `repr` of each value."""
    spelt = [[_asv_value(str(text), at) for at, text in enumerate(axis, 1)] for axis in axes]
    added = {f"asv_{key}" if key in names else key: value for key, value in shared.items()}
    seen: Counter[str] = Counter()
    for values in itertools.product(*spelt):
        params = dict(zip(names, values, strict=True)) | added
        seen[key := format_params(params)] += 1
        # Objects whose names differ only by their address.
        yield params | ({"#": seen[key]} if seen[key] > 1 else {})


def _asv_value(text: str, place: int) -> str:
    text = _with_sets_sorted(_ADDRESS.sub("", text))
    if _is_usable(text):
        return text
    kind = re.match(r"[A-Za-z_][\w.]{0,40}(?=\()", text)
    return f"{kind[0] if kind else 'value'} {place}"


def pytest_names(
    tests: Sequence[tuple[str, Mapping[str, object]]],
) -> list[tuple[str, dict[str, str]]]:
    """Each test's kernel and parameters, from its id and pytest-benchmark's JSON of its values."""
    plain = [_pytest_name(*test, by_id=False) for test in tests]
    keys = [(kernel, format_params(params)) for kernel, params in plain]
    uses = Counter(keys)
    return [_pytest_name(*test, uses[key] > 1) for test, key in zip(tests, keys, strict=True)]


def _pytest_name(node: str, given: Mapping[str, object], by_id: bool) -> tuple[str, dict[str, str]]:
    """pytest's own id stands in for values that would not last from run to run."""
    named = re.fullmatch(r"(.*?::[^\[]*)\[(.*)\]", node, re.DOTALL)
    kernel, test_id = named.groups() if named else (node, None)
    texts = {key: _pytest_value(value) for key, value in given.items()}
    params = {key: x for key, x in texts.items() if _is_usable(x) and not _ADDRESS.search(x)}
    if test_id is not None and (by_id or not params or len(params) < len(given)):
        params["test_id"] = _shortened(_ADDRESS.sub("", test_id))
    return kernel, params


def _pytest_value(value: object) -> str:
    if isinstance(value, str) and (found := _UNSERIALISABLE.fullmatch(value)):
        return found[1] or _with_sets_sorted(found[2])
    return json.dumps(value) if isinstance(value, dict | list) else str(value)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_VALUE:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return f"{text[:40]}…{digest[:8]}"


def _is_usable(text: str) -> bool:
    return len(text) <= _LONGEST_VALUE and not _UNSTEADY.search(text)


def _with_sets_sorted(text: str) -> str:
    """A set of strings has another order in every process."""
    if text.startswith(("'", '"', "b'")) or len(text) > _LONGEST_VALUE:
        return text
    return re.sub(
        r"\{([^{}:]+)\}",
        lambda found: "{" + ", ".join(sorted(found[1].split(", "), key=natural_key)) + "}",
        text,
    )
