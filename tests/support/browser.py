"""Chromium for tests of pages. A test module imports both fixtures: `from support.browser import browser, visit`."""

import shutil
from pathlib import Path

import pytest

from support import need

WIDE, NARROW = (1280, 900), (360, 740)


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop running, and one at a time: so it ends with the module.
    from playwright.sync_api import sync_playwright

    path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "the program chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open a file in a tab. The test fails on a script error, a breach of the CSP, a dialog or an outside request."""
    contexts, complaints = [], []

    def guard(route):
        if route.request.url.startswith("file:"):
            return route.continue_()
        complaints.append(f"a request for {route.request.url}")
        return route.abort()

    def open_page(path, size=WIDE, scheme="light", **options):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, color_scheme=scheme, **options))
        page = contexts[-1].new_page()
        page.route("**/*", guard)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(f"a dialog: {dialog.message}"), dialog.dismiss()))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
