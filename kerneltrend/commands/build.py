"""From the store to a site, on disk or on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.folders.own import is_site
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError, UserError
from results_db.store.cluster_runs import every_cluster_run
from results_db.store.trends import Trends, load_trends
from site_builder.site import Built, build_site


def current_trends(project: Project) -> Trends:
    record_history(project, optional=True)
    return load_trends(project.store, project.config.decisions)


def publish(project: Project, folder: Path) -> Built:
    title = project.config.title or (project.root.name if project.repository else "kerneltrend")
    cluster_runs = every_cluster_run(project.store, project.config.decisions)
    return build_site(current_trends(project), cluster_runs, folder, title)


@contextmanager
def preview(project: Project, folder: Path | None, port: int) -> Iterator[ThreadingHTTPServer]:
    """A server for a built site, or else for a fresh one that lasts as long as the server."""
    with scratch_folder() as scratch:
        if folder is None:
            folder = scratch / "site"
            publish(project, folder)
        elif not is_site(folder):
            raise UserError(f"{folder} is not a site; `kerneltrend build -o {folder}` makes one")
        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=folder))
        except OSError as error:
            raise UnavailableError(
                f"port {port}: {error.strerror}; choose another --port"
            ) from error
        with server:
            yield server


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # a rebuild shows on the next reload
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
