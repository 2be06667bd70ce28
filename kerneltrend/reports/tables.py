"""The look that all commands' output shares."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from rich.console import Console, ConsoleOptions, ConsoleRenderable, RenderHook
from rich.segment import Segment
from rich.table import Table

from kerneltrend.reports.control_codes import shown, unguarded
from results_db.model.names import parse_pairs, typed_value
from results_db.model.records import Case


class _AsText:
    """Rich adds its own control codes after this, so those that are there now are the user's."""

    def __init__(self, *parts: ConsoleRenderable) -> None:
        self._parts = parts

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for part in self._parts:
            for each in console.render(part, options):
                yield each if each.control else each._replace(text=shown(each.text))


class _TextHook(RenderHook):
    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_AsText(*renderables)]


def console_on(stream: TextIO, width: int | None = None) -> Console:
    """Users' text is neither markup nor control codes."""
    made = Console(file=unguarded(stream), width=width, markup=False, highlight=False, emoji=False)
    made.push_render_hook(_TextHook())
    return made


def console() -> Console:
    """A log or a pipe has no width to fit."""
    return console_on(sys.stdout, None if sys.stdout.isatty() else 10_000)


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
