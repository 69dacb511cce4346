import os
import shutil

import pytest
from browsing import chromium


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is absent")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page as a new visitor. No page may ask for anything elsewhere, or throw."""
    contexts, faults = [], []

    def open_page(url):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 900}))
        page = contexts[-1].new_page()
        own = (url, "data:", "blob:")
        page.on("request", lambda x: x.url.startswith(own) or faults.append(x.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.goto(url)
        page.locator("#heading h1").wait_for(timeout=60_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
