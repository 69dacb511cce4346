import os
import shutil

import pytest
from browsing import chromium, editor_of
from support import picture, tiny_model

from latentia import save_model


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is absent")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page as a new visitor. No page may throw, ask elsewhere, or make the server fail."""
    contexts, faults = [], []

    def open_page(server, size=(1280, 800), **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        own = (server.url, "data:", "blob:")
        page.on("request", lambda x: x.url.startswith(own) or faults.append(x.url))
        page.on("response", lambda x: x.status < 500 or faults.append(x.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.goto(server.link)
        page.locator("main:visible, #pair:visible").wait_for(timeout=60_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def tiny_file(tmp_path_factory):
    save_model(tiny_model(), path := tmp_path_factory.mktemp("tiny") / "tiny.safetensors")
    return path


@pytest.fixture(scope="module")
def tiny_editor(tiny_file):
    with editor_of(tiny_file, tiny_file.with_suffix(".directions")) as server:
        yield server


@pytest.fixture
def walls(tmp_path):
    """Two pictures without faces."""
    paths = [tmp_path / "wall.png", tmp_path / "floor.png"]
    for seed, path in enumerate(paths):
        picture(seed).save(path)
    return paths
