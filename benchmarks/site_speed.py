"""Building and opening a site of a million results, beside `asv publish` and asv's pages.

    python benchmarks/site_speed.py FOLDER LONG_FOLDER

Both hold `results.csv` and the git repository `repo/`. FOLDER also holds the same history as an asv
project, and `truth.json` with the planted steps; LONG_FOLDER has 10,000 commits. It needs asv, npm
and Chromium.
"""

import json
import re
import shutil
import statistics
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright
from reporting import COMMAND, print_table, timed, timed_with_memory, verdict

# asv's pages load these from CDNs. They get local copies, so that neither side waits for a network.
ASV_LIBRARIES = {
    "jquery@3.3.1": "dist",
    "jquery.flot@0.8.3": ".",
    "flot-orderbars@1.0.0": "js",
    "stupid-table-plugin@1": ".",
    "blueimp-md5@2.19.0": "js",
    "bootstrap@3.1.1": "dist",
}
# Resolves, in ms since navigation began, once a frame that holds the selector has been painted.
WATCH = """window.drawn = new Promise((done) => {
  const look = () => document.querySelector(%s)
    ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
});"""
NEXT_KERNEL = """async () => {
  const [chart, menu] = [document.getElementById("chart"), document.querySelector("select")];
  const start = performance.now();
  const plotted = new Promise((done) => chart.once("plotly_afterplot", done));
  menu.selectedIndex++;
  menu.dispatchEvent(new Event("change", { bubbles: true }));
  await plotted;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
LONGEST_FRAME = """async () => {
  const search = document.getElementById("search");
  const jumps = Array.from({ length: 100 }, (_, i) => () =>
    scrollTo(0, (document.body.scrollHeight * i) / 100));
  const letters = [..."change 123"].map((letter) => () => {
    search.value += letter;
    search.dispatchEvent(new Event("input"));
  });
  let longest = 0;
  for (const step of [...jumps, jumps[0], ...letters]) {
    const start = performance.now();
    step();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    longest = Math.max(longest, performance.now() - start);
  }
  return longest;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def import_for_build(folder: Path, site: Path) -> list[object]:
    """Imports a history, and returns the command that builds its site."""
    where = ["--db", site.with_suffix(".duckdb"), "--repo", folder / "repo"]
    timed([*COMMAND, "import", folder / "results.csv", *where])
    return [*COMMAND, "build", "-o", site, *where]


def localise_libraries(site: Path) -> None:
    timed(["npm", "install", "--no-save", "--ignore-scripts", "--prefix", site, *ASV_LIBRARIES])
    files = {
        path.name: path.relative_to(site)
        for package, folder in ASV_LIBRARIES.items()
        for path in (site / "node_modules" / package.split("@")[0] / folder).rglob("*.*")
    }

    def local(tag: re.Match[str]) -> str:
        name = tag[1].replace("-3.3.1", "")
        return f'"{files.get(name) or files[name.replace(".min", "")]}"'

    index = site / "index.html"
    index.write_text(
        re.sub(r'"https://[^"]*/([^"/]+)" integrity="[^"]*"', local, index.read_text())
    )


def cold_visit(browser: Browser, url: str, selector: str) -> tuple[Page, float]:
    page = browser.new_page()
    page.add_init_script(WATCH % json.dumps(selector))
    page.goto(url)
    page.wait_for_selector(selector, state="attached")
    return page, page.evaluate("window.drawn")


def draw_ms(browser: Browser, *pages: tuple[str, str]) -> list[float]:
    """The median of seven visits to each, taken in turns."""
    times: list[list[float]] = [[] for _ in pages]
    for _ in range(7):
        for each, (url, selector) in zip(times, pages, strict=True):
            page, milliseconds = cold_visit(browser, url, selector)
            page.close()
            each.append(milliseconds)
    return [statistics.median(each) for each in times]


def row(name: str, ours: float, limit: float, peer: float | None = None) -> list[str]:
    beside = [f"{peer:.1f}", f"{ours / peer:.3f}"] if peer else ["", ""]
    return [name, f"{ours:.2f}", *beside, f"{limit:.1f}, {verdict(ours <= limit)}"]


def page_rows(browser: Browser, base: str, scratch: Path, guilty: set[str]) -> list[list[str]]:
    front = f"{base}ours/index.html"
    page, _ = cold_visit(browser, front, "#kernels")
    loaded = page.evaluate("performance.getEntries().map((each) => each.decodedBodySize || 0)")
    page.goto(f"{front}#show.attention=100000&show.past=100000")
    for part in ("attention", "past"):
        page.wait_for_selector(f"#{part} .rest", state="hidden")
    links = "(all) => all.map((each) => each.querySelector('.hash').href.split('/').pop())"
    listed = {
        part: [name.removesuffix(".html") for name in page.eval_on_selector_all(selector, links)]
        for part, selector in (("top", "#attention .finding"), ("past", "#past .finding"))
    }
    for part, commits in listed.items():
        marks = ["G" if any(each.startswith(c) for each in guilty) else "-" for c in commits]
        print(f"{part} findings in order, G for a guilty commit: {''.join(marks)}")
    # A commit that made some series slower and others faster has a card in each list.
    once = sum(
        max(sum(map(each.startswith, commits)) for commits in listed.values()) == 1
        for each in guilty
    )
    kernel = page.locator("#kernels a").first.evaluate("(link) => link.href")
    page.close()

    benchmarks = json.loads((scratch / "asv/index.json").read_text())["benchmarks"]
    peer = f"{base}asv/index.html"
    front_ms, grid_ms = draw_ms(
        browser, (front, "#kernels tbody tr:last-child polyline"), (peer, ".benchmark-plot canvas")
    )
    trend_ms, graph_ms = draw_ms(
        browser, (kernel, "#chart svg"), (f"{peer}#{min(benchmarks)}", "#main-graph canvas")
    )
    page, _ = cold_visit(browser, kernel, "#scaling-chart .point")
    switch_ms = statistics.median(page.evaluate(NEXT_KERNEL) for _ in range(7))
    page.close()
    page, _ = cold_visit(browser, f"{base}long/history.html", ".commit")
    return [
        row("front page, kB", sum(loaded) / 1000, 200),
        row(f"guilty commits of {len(guilty)} not listed exactly once", len(guilty) - once, 0),
        row("front page drawn, ms", front_ms, grid_ms / 3, grid_ms),
        row("trend drawn, ms", trend_ms, graph_ms, graph_ms),
        row("next kernel, ms", switch_ms, 300),
        row("longest frame in a long history, ms", page.evaluate(LONGEST_FRAME), 100),
    ]


def main(folder: Path, long_folder: Path, scratch: Path) -> None:
    timed(import_for_build(long_folder, scratch / "long"))
    command = import_for_build(folder, scratch / "ours")
    builds = [timed_with_memory(command) for _ in range(3)]
    asv_s = timed(
        [sys.executable, "-m", "asv", "publish", "--no-pull", "-o", scratch / "asv"], folder
    )
    files = [path for path in (scratch / "ours").rglob("*.*") if path.name != "plotly.min.js"]
    rows = [
        row("build, s", statistics.median(build.seconds for build in builds), asv_s / 10, asv_s),
        row("peak memory, MB", max(build.megabytes for build in builds), 1000),
        row("site without Plotly, MB", sum(path.stat().st_size for path in files) / 1e6, 15),
    ]
    titles = ["", "kerneltrend", "asv", "ratio", "limit"]
    print_table(titles, rows)

    localise_libraries(scratch / "asv")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=scratch))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    guilty = {step["commit"] for step in json.loads((folder / "truth.json").read_text())}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        base = f"http://127.0.0.1:{server.server_port}/"
        print_table(titles, page_rows(browser, base, scratch, guilty))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(temporary))
