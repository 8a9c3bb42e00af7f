import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api
from tests.support.pages import find_serious_faults
from tests.support.programs import ServerThread, find_chromium

expect.set_options(timeout=15_000)

# The browser logs a refusal as an error, and tests bring those about on purpose, as they do a broken connection.
EXPECTED = (
    "htmx:error: timeout",
    "status of 401",
    "status of 409",
    "status of 422",
    "status of 502",
    "net::ERR_FAILED",
    "Failed to fetch",
)


@pytest.fixture(scope="module")
def browser():
    chromium = find_chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def server(tmp_path):
    with ServerThread(tmp_path) as server:
        yield server


@pytest.fixture
def api(server):
    with server.client("manager", "manager") as http:
        yield Api(http)


@pytest.fixture
def sign_in(browser, server):
    """Opens a browser of its own for each person. A console error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def note_error(line):
        if line.type == "error" and not any(expected in line.text for expected in EXPECTED):
            faults.append(line.text)

    def open_page(link, button="Sign in", allowed=(server.url,)):
        contexts.append(context := browser.new_context(viewport={"width": 1180, "height": 760}, base_url=server.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", note_error)
        context.on("request", lambda request: request.url.startswith((*allowed, "data:")) or faults.append(request.url))
        page = context.new_page()
        page.goto(link)
        page.get_by_role("button", name=button).press("Enter")
        expect(page.get_by_role("navigation")).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def inspect():
    """Checks a page with axe. If ASKWISE_SCREENSHOTS names a folder, it saves a picture too, as for the README."""

    def look(page, name, height=760):
        if folder := os.environ.get("ASKWISE_SCREENSHOTS"):
            area = {"x": 0, "y": 0, "width": 1180, "height": height}
            page.screenshot(path=Path(folder) / f"{name}.png", full_page=True, clip=area)
        assert not find_serious_faults(page), name

    return look
