import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import needs


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=45_000)  # Plotly loads slowly while other tests fill the cores
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    needs(executable, "Chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=executable, args=quiet)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def hosted(tmp_path):
    """Serves a site under a sub-path, as GitHub Pages does, and returns its address."""
    (tmp_path / "www/project").mkdir(parents=True)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path / "www")
    )
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()

    def host(site):
        (tmp_path / "www/project/bench").symlink_to(site)
        return f"http://127.0.0.1:{server.server_port}/project/bench/"

    yield host
    server.shutdown()
    server.server_close()


@pytest.fixture
def visit(browser):
    """Opens a page of a site. Any error, dialog or request outside the site fails the test."""
    context = browser.new_context()
    faults = []

    def open_page(base, path="index.html"):
        page = context.new_page()
        page.set_default_timeout(45_000)
        page.requested = []

        def on_request(request):
            page.requested.append(request.url.removeprefix(base))
            if not request.url.startswith((base, "data:", "blob:")):
                faults.append(request.url)

        page.on("request", on_request)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(base + path)
        return page

    yield open_page
    context.close()
    assert faults == []
