"""Tests in which other programs read what morphgrid shows: a browser, Prometheus, and the parsers of report formats.

They use the debug binary, so run `scripts/test`, or build that first.
"""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A finished run with findings, coverage, generated mutants and overlays, and its files in `out`."""
    with Sandbox(tmp_path_factory.mktemp("shop")) as made:
        made.write_shop()
        made.result = made.run(1, "--out", "out")
        yield made


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The same, where every name and value tries to be more than text."""
    with Sandbox(tmp_path_factory.mktemp("hostile")) as made:
        made.write_hostile()
        made.result = made.run(1, "--out", "out")
        yield made


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[offline])


@pytest.fixture
def page(browser, request):
    """A tab that must raise no error, open no dialog, break no policy and ask no other host for anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 860})
    page, faults = context.new_page(), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append(f"a dialog: {dialog.message}"))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    own = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    yield page
    if folder := os.environ.get("MORPHGRID_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    context.close()
    assert faults == []
