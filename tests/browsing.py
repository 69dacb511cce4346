"""A real server, and real Chromium to visit it."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import numpy as np
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from latentia.core.reporter import Recorder, Reporter
from latentia.editor.page import editor_page
from latentia.editor.server import serving
from latentia.editor.state import EditorState

expect.set_options(timeout=60_000)
BEFORE, AFTER = "#preview [alt=Before]", "#preview [alt=After]"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@dataclass
class Served:
    link: str
    process: subprocess.Popen | None = None

    @property
    def url(self):
        return self.link.partition("?")[0]

    @property
    def port(self):
        return int(self.url.split(":")[-1].strip("/"))


@contextmanager
def served(folder, *arguments, port=0):
    """`latentia serve` in a process of its own, with `folder` as its working folder."""
    (folder / "temporary").mkdir(exist_ok=True)
    command, log = [sys.executable, "-m", "latentia", "serve", "--port", port], folder / "log"
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, [*command, *arguments])),
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder / "temporary")},
            stdout=file,
            stderr=file,
        )
    try:
        wait_until(lambda: "http://" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield Served(re.search(r"http://\S+", log.read_text())[0], process)
    finally:
        process.terminate()
        process.wait(30)
    assert "Traceback" not in log.read_text()


@contextmanager
def hosted(routes, port=0, token=None):
    """The same server in a thread, which starts at once and can be slowed down from within."""
    running, reporter, real = [], Recorder(), uvicorn.Server

    def remembered(config):
        running.append(real(config))
        return running[0]

    with serving("127.0.0.1", port, reporter, token) as server:
        thread = Thread(target=server.run, args=[routes], daemon=True)
        with patch.object(uvicorn, "Server", remembered):
            thread.start()
            wait_until(lambda: running and running[0].started)
        try:
            yield Served(re.search(r"http://\S+", reporter.notes[0])[0])
        finally:
            running[0].should_exit = True
            thread.join()


def editor_of(model, out=None, **options):
    return hosted(editor_page(EditorState([str(model)], Reporter(), "cpu", out)), **options)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def settle(page):
    """Wait until nothing on the page lags behind its controls."""
    # `expect` would look up to a second apart, which adds up over the suite.
    assert page.evaluate(
        """async () => {
            const busy = () => document.querySelector("[aria-busy=true]");
            const end = Date.now() + 60_000;
            while (busy() && Date.now() < end) await new Promise((done) => setTimeout(done, 10));
            return !busy();
        }"""
    )


def reload(page):
    page.reload()
    page.locator("main:visible").wait_for()


def drop(page, slot, path):
    page.locator(f"#{slot} input[type=file]").set_input_files(path)
    settle(page)


def slider(page, label):
    return page.get_by_role("slider", name=label, exact=True)


def box(page, label):
    return page.get_by_role("spinbutton", name=f"{label}, as a number", exact=True)


def slide(page, label, value):
    slider(page, label).fill(str(value))


def button(page, label):
    return page.get_by_role("button", name=label, exact=True)


def choose(page, label):
    page.get_by_role("radio", name=label, exact=True).click()


def shown(page, selector=AFTER, settled=True):
    """The pixels that the browser has for a picture."""
    if settled:
        settle(page)
    source = page.locator(selector).evaluate(
        """picture => {
            const canvas = document.createElement("canvas");
            [canvas.width, canvas.height] = [picture.naturalWidth, picture.naturalHeight];
            canvas.getContext("2d").drawImage(picture, 0, 0);
            return canvas.toDataURL();
        }"""
    )
    file = io.BytesIO(base64.b64decode(source.partition(",")[2]))
    return np.asarray(Image.open(file).convert("RGB")).astype(int)


def downloaded(page, what, folder: Path):
    with page.expect_download(timeout=60_000) as started:
        button(page, f"Download the {what}").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def in_sight(*locators):
    """Each is wholly within the window, and nothing else is on top of its middle."""
    for locator in locators:
        expect(locator).to_be_in_viewport(ratio=0.99)
        assert locator.evaluate(
            """part => {
                const { x, y, width, height } = part.getBoundingClientRect();
                const top = document.elementFromPoint(x + width / 2, y + height / 2);
                return part.contains(top) || getComputedStyle(part).pointerEvents == "none";
            }"""
        )
