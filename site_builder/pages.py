"""Rendering the HTML pages from the Jinja2 templates."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2

from results_db.model.cluster_runs import BENCHMARKS
from results_db.model.names import parse_pairs
from results_db.model.units import counted, format_change, format_value
from results_db.verdicts import wording
from results_db.verdicts.changes import ratio_of
from site_builder import addresses, sparkline
from site_builder.cluster_pages import Cluster
from site_builder.commit_pages import commit_pages
from site_builder.front_page import front_page
from site_builder.machines_page import machine_records
from site_builder.overview import Overview
from site_builder.template_files import TEMPLATES

_FEED_ENTRIES = 50
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def pages(overview: Overview, clusters: list[Cluster], title: str) -> Iterator[tuple[str, str]]:
    """Each page's path and text."""
    environment = _environment(overview, title)
    environment.globals["clusters"] = clusters

    def render(template: str, root: str = "", **values: Any) -> str:
        return environment.get_template(template).render(root=root, **values)

    front = front_page(overview)
    for name in ("index.html", "badge.svg"):
        yield name, render(name, **front)
    regressions = [finding for finding in overview.findings if finding.is_announced]
    regressions.sort(key=lambda finding: -finding.lead.position)
    yield (
        "feed.xml",
        _NOT_IN_XML.sub("", render("feed.xml", regressions=regressions[:_FEED_ENTRIES])),
    )
    yield "machines.html", render("machines.html", records=machine_records(overview))
    for name in ("history.html", "kernel.html", "compare.html"):
        yield name, render(name)
    if clusters:
        yield "nodes.html", render("nodes.html")
    for cluster in clusters:
        for judged in cluster.runs:
            page = render(
                "cluster_run.html", "../", cluster=cluster, judged=judged, kernels=BENCHMARKS
            )
            yield addresses.cluster_run_page(judged.run.uid), page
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
        title=title, overview=overview, addresses=addresses, sparkline=sparkline, wording=wording
    )
    environment.filters.update(
        value=format_value,
        pairs=cache(parse_pairs),
        change=_change,
        counted=counted,
        moment=_moment,
        iso=_iso,
    )
    return environment


def _change(after: float, before: float) -> str:
    return format_change(ratio_of(after, before))


def _iso(time: Any) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else "1970-01-01T00:00:00Z"


def _moment(time: Any) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC" if time else "undated"
