"""The look that all commands' output shares."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

from results_db.model.names import parse_pairs, typed_value
from results_db.model.records import Case


def console() -> Console:
    """Users' text is never markup, and a log or a pipe has no width to fit."""
    width = None if sys.stdout.isatty() else 10_000
    return Console(width=width, markup=False, highlight=False, emoji=False)


def table(names: Sequence[str], figures: Sequence[str], words: Sequence[str]) -> Table:
    grid = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for title in names:
        grid.add_column(title, overflow="fold")
    for title in figures:
        grid.add_column(title, justify="right", no_wrap=True)
    for title in words:
        grid.add_column(title)
    return grid


def labels_of(params: Sequence[str]) -> tuple[dict[str, str], str]:
    """What tells each set of parameters from the others, and what they all share."""
    sets = list(map(parse_pairs, params))
    shared = {k: v for k, v in sets[0].items() if all(each.get(k) == v for each in sets)}
    labels = [" ".join(f"{k}={v}" for k, v in each.items() if k not in shared) for each in sets]
    return dict(zip(params, labels, strict=True)), " ".join(f"{k}={v}" for k, v in shared.items())


def identity(case: Case, metric: str, machine: str) -> dict[str, Any]:
    params = {key: typed_value(value) for key, value in parse_pairs(case.params).items()}
    return {
        "suite": case.suite,
        "kernel": case.kernel,
        "params": params,
        "metric": metric,
        "machine": machine,
    }


def print_json(document: object) -> None:
    print(json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False))
