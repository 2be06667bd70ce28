"""Putting the site together: pages, data, scripts and styles."""

import shutil
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from results_db.errors import UnavailableError
from results_db.trends import Trends
from site_builder.data_files import data_files
from site_builder.folder import replacing
from site_builder.overview import Overview
from site_builder.pages import TEMPLATES, pages


class Built(NamedTuple):
    kernels: int
    commits: int


def build_site(trends: Trends, folder: Path, title: str) -> Built:
    with replacing(folder) as draft:
        overview = Overview(trends)
        for name in ("commits", "data/commits", "data/kernels", "static"):
            (draft / name).mkdir(parents=True)
        for file in (*(TEMPLATES / "static").iterdir(), _plotly_bundle()):
            shutil.copyfile(file, draft / "static" / file.name)
        for name, text in chain(pages(overview, title), data_files(overview)):
            (draft / name).write_bytes(text.encode())
    return Built(len(overview.kernels), len({run.commit for run in trends.runs}))


def _plotly_bundle() -> Path:
    spec = find_spec("plotly")  # found, not imported: we need only its JavaScript
    if spec is None or spec.origin is None:
        raise UnavailableError("plotly is missing; `pip install plotly` brings it")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
