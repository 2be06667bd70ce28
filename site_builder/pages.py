"""Rendering the HTML pages from the Jinja2 templates."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from results_db.changes import ratio_of
from results_db.names import parse_pairs
from results_db.units import counted, format_change, format_value
from site_builder import addresses, sparkline
from site_builder.commit_pages import commit_pages
from site_builder.front_page import front_page
from site_builder.overview import Overview

_HERE = Path(__file__).resolve().parent
# Inside this package in a wheel, and beside it in a checkout.
TEMPLATES = _HERE / "templates" if (_HERE / "templates").is_dir() else _HERE.parent / "templates"


def pages(overview: Overview, title: str) -> Iterator[tuple[str, str]]:
    """Each page's path and text."""
    environment = _environment(overview, title)

    def render(template: str, root: str = "", **values: Any) -> str:
        return environment.get_template(template).render(root=root, **values)

    yield "index.html", render("index.html", **front_page(overview))
    yield "history.html", render("history.html")
    yield "kernel.html", render("kernel.html")
    for commit, values in commit_pages(overview):
        page = render("commit.html", "../", commit=commit, **values)
        yield addresses.commit_page(commit.hash), page


class _Unindented(jinja2.FileSystemLoader):
    """Indentation would be a fifth of a site that has a page for every commit."""

    def get_source(self, environment: jinja2.Environment, template: str) -> Any:
        source, *rest = super().get_source(environment, template)
        return "\n".join(line.lstrip() for line in source.splitlines()), *rest


def _environment(overview: Overview, title: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_Unindented(TEMPLATES / "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        title=title, overview=overview, addresses=addresses, sparkline=sparkline
    )
    environment.filters.update(
        value=format_value, pairs=parse_pairs, change=_change, counted=counted, moment=_moment
    )
    return environment


def _change(after: float, before: float) -> str:
    return format_change(ratio_of(after, before))


def _moment(time: Any) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC" if time else "undated"
