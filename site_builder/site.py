"""Putting the site together: pages, data, scripts and styles."""

import multiprocessing
import os
import shutil
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from results_db.model.errors import UnavailableError
from results_db.model.explanations import Explanation
from results_db.verdicts.judging import Verdicts
from site_builder.data.files import data_files
from site_builder.folder import replacing
from site_builder.overview import Overview
from site_builder.pages.cluster import Cluster, Stored, judge_clusters
from site_builder.pages.rendering import pages
from site_builder.template_files import TEMPLATES


class Built(NamedTuple):
    kernels: int
    commits: int
    cluster_runs: int


def build_site(
    verdicts: Verdicts,
    cluster_runs: Stored,
    folder: Path,
    title: str,
    explanations: Sequence[Explanation] = (),
) -> Built:
    with replacing(folder) as draft:
        overview = Overview(verdicts, explanations)
        (draft / "static").mkdir()
        clusters: list[Cluster] = []
        _write(draft, judge_clusters(cluster_runs, clusters))
        for file in (*(TEMPLATES / "static").iterdir(), _plotly_bundle()):
            shutil.copyfile(file, draft / "static" / file.name)
        # Pages and data take about as long as each other, so a second core writes the pages.
        helper = multiprocessing.get_context("fork").Process(
            target=_write_quietly, args=(draft, pages(overview, clusters, title)), daemon=True
        )
        helper.start()
        try:
            _write(draft, data_files(overview))
            helper.join()
        finally:
            helper.kill()
            helper.join()
        if helper.exitcode:  # do it here, where its error can be raised
            _write(draft, pages(overview, clusters, title))
    commits = {run.commit for run in verdicts.trends.runs}
    return Built(len(overview.kernels), len(commits), sum(len(each.runs) for each in clusters))


def _write(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    made = set()
    for name, text in files:
        if (parent := name.rpartition("/")[0]) not in made:
            (folder / parent).mkdir(parents=True, exist_ok=True)
            made.add(parent)
        (folder / name).write_bytes(text.encode())


def _write_quietly(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    try:
        _write(folder, files)
    except BaseException:
        os._exit(1)


def _plotly_bundle() -> Path:
    spec = find_spec("plotly")  # found, not imported: we need only its JavaScript
    if spec is None or spec.origin is None:
        raise UnavailableError("plotly is missing; `pip install plotly` brings it")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
