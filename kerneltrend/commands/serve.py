"""`serve`: a site on the loopback address."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kerneltrend.commands.build import publish
from kerneltrend.project import Project
from results_db.folders.own import is_site
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError, UserError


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
