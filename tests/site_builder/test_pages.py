"""The site in Chromium, driven by clicks."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from results_db.names import format_params
from support import HEADER, Sandbox

MARKUP = '<img src=x onerror=alert(1)><b>&amp;"x"</b></script>'
ODD_NAMES = ["a/b", "a_b", "A_b", 'f<int, "x">', "_copy", "x" * 299 + "1", "x" * 299 + "2", MARKUP]
SLOW, UNMEASURED = 8, 7


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Twelve commits. `gemm` doubles at the ninth, and the one before it is not measured."""
    project = Sandbox(tmp_path_factory.mktemp("site"))
    hashes = [project.commit(MARKUP if i == SLOW else f"Change {i}") for i in range(12)]
    project.git("tag", "v1.0", hashes[3])
    rows = []
    for i, commit in enumerate(hashes):
        if i == UNMEASURED:
            continue
        for machine, scale in (("fast", 1), ("slow", 3)):
            for n in (64, 1024):
                value = n * scale * (2 if i >= SLOW else 1) * (1 + i % 3 / 100)
                rows.append(
                    [commit, machine, "blas", "gemm", f"n={n}", value, "us", "ok", "", 0.02]
                )
        rows.append([commit, "fast", "blas", "never", "", "", "us", "error", MARKUP, ""])
        rows += [
            [
                commit,
                "fast",
                "odd",
                name,
                format_params({"benchmark": MARKUP, "kernel": n}),
                k + n,
                "ms",
                "ok",
                "",
                "",
            ]
            for k, name in enumerate(ODD_NAMES)
            for n in (1, 2)
        ]
    rows.append([hashes[-1], "fast", "blas", "once", "", 5, "us", "ok", "", ""])
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    project.import_rows([text.getvalue()], HEADER + ",status,reason,spread")
    project("build")
    project.hashes = hashes
    return project


@pytest.fixture
def base(built):
    return (built.root / "site").as_uri() + "/"


def open_kernel(page, name):
    page.get_by_role("link", name="Overview").click()
    page.locator("#kernels").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)


def plotted(page, count):
    expect(page.locator("#chart .scatterlayer .trace")).to_have_count(count)
    return page.evaluate("document.getElementById('chart').data.map(trace => trace.y)")


def hover_point(page, trace, index):
    point = page.locator("#chart .scatterlayer .trace").nth(trace).locator(".point").nth(index)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    return page.locator("#chart .hovertext")


@pytest.mark.parametrize("where", ["file", "sub-path"])
def test_s1_from_the_front_page_to_the_guilty_commit(built, base, hosted, visit, where):
    page = visit(base if where == "file" else hosted(built.root / "site"))
    expect(page.locator("h1")).to_have_text("1 case is failing")
    assert not any("plotly" in url or "data/" in url for url in page.requested)

    open_kernel(page, "blas/gemm")
    plotted(page, 4)
    page.get_by_role("button", name="1024").click()
    plotted(page, 2)
    page.get_by_role("button", name="slow").click()
    assert plotted(page, 1)[0][:2] == pytest.approx([3.072, 3.103])
    assert sum("data/kernels/" in url for url in page.requested) == 1

    label = hover_point(page, 0, SLOW - 1)
    for part in (built.hashes[SLOW][:8], MARKUP, "6.27 ms ±2.0%"):
        expect(label).to_contain_text(part)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("h2", has_text="What changed")).to_contain_text(
        f"against {built.hashes[UNMEASURED - 1][:8]}"
    )
    expect(page.locator("#moves tbody tr")).to_have_count(4)
    row = page.locator("#results tr", has_text="n=1024 · slow")
    expect(row.locator("td.number")).to_have_text(["3.07 ms", "6.27 ms", "2.0×"])

    page.go_back()
    plotted(page, 1)
    page.go_back()
    plotted(page, 2)


def test_the_history_shows_every_commit_and_searches(built, base, visit):
    page = visit(base, "history.html")
    rows = page.locator(".commit")
    expect(rows).to_have_count(12)
    expect(rows.nth(11 - UNMEASURED)).to_contain_text("not measured")
    expect(rows.nth(11 - SLOW)).to_contain_text(re.compile(re.escape(MARKUP) + ".*4 worse"))
    page.get_by_label("Search").fill("v1.0")
    expect(rows).to_have_count(1)
    page.reload()
    rows.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Change 3")
    expect(page.locator("main")).to_contain_text("Nothing moved")


def test_v4_every_name_has_its_own_working_page_and_stays_text(built, base, visit):
    page = visit(base)
    for number, name in enumerate(ODD_NAMES):
        if number == 0:
            open_kernel(page, f"odd/{name}")
        page.get_by_role("combobox", name="Kernel").select_option(label=f"odd/{name}")
        expect(page.locator("h1")).to_have_text(f"odd/{name}")
        page.wait_for_function(f"document.getElementById('chart').data?.[0].y[0] === {number + 1}")
    assert page.locator("main img, h1 b").count() == 0
    names = [str(path.relative_to(built.root)) for path in (built.root / "site").rglob("*")]
    assert len({name.lower() for name in names}) == len(names)
    assert not any(re.search(r"/[_.]", name) for name in names)


def test_s3_a_single_point_is_visible_and_only_failures_give_a_notice(base, visit):
    page = visit(base)
    open_kernel(page, "blas/once")
    expect(page.locator("#chart .point")).to_be_visible()
    open_kernel(page, "blas/never")
    expect(page.locator("#notice")).to_contain_text("no successful result")
    expect(page.locator("#cases pre")).to_have_text(MARKUP)


def test_no_page_is_wider_than_a_phone(built, base, visit):
    page = visit(base)
    page.set_viewport_size({"width": 360, "height": 700})
    kernel = page.locator("#kernels a").last.get_attribute("href")
    commit = f"commits/{built.hashes[SLOW]}.html"
    for path, ready in [
        ("index.html", "#kernels"),
        ("history.html", ".commit"),
        (kernel, ".point"),
        (commit, "#results td"),
    ]:
        page.goto(base + path)
        page.wait_for_selector(ready)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
