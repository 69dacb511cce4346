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

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
AFTER = "#view img[alt^=After]"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    folder: Path

    @property
    def port(self):
        return int(self.url.split(":")[-1].strip("/"))

    def temporary_files(self):
        paths = (self.folder / "temporary").rglob("*")
        return [path for path in paths if path.is_file() and path.stat().st_size]

    def log(self):
        return (self.folder / "log").read_text()


@contextmanager
def served(folder, *arguments, port=0, **environment):
    """`latentia serve`, with `folder` as its working folder."""
    (folder / "temporary").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "latentia", "serve", "--port", port, *arguments]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder / "temporary")} | environment,
            stdout=log,
            stderr=log,
        )
    try:
        server = Served(process, "", folder)
        wait_until(lambda: "http://" in server.log() or process.poll() is not None)
        assert process.poll() is None, server.log()
        server.url = re.search(r"http://\S+/", server.log())[0]
        yield server
    finally:
        process.terminate()
        process.wait(30)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def drop(page, name, path):
    page.locator(f"#{name} input[type=file]").set_input_files(path)


def slide(page, label, value):
    page.get_by_label(f"range slider for {label}", exact=True).fill(str(value))


@contextmanager
def changing(page, selector):
    """Wait afterwards until the picture has a new source, and has loaded."""
    old = page.evaluate("s => document.querySelector(s)?.src", selector)
    yield
    page.wait_for_function(
        "([s, old]) => { const x = document.querySelector(s);"
        "return x && x.src != old && x.complete && x.naturalWidth }",
        arg=[selector, old],
        timeout=60_000,
    )


def shown(page, selector=AFTER):
    """The pixels that the browser has for a picture."""
    source = page.wait_for_function(
        """s => {
            const x = document.querySelector(s), canvas = document.createElement("canvas");
            if (!x?.complete || !x.naturalWidth) return false;
            [canvas.width, canvas.height] = [x.naturalWidth, x.naturalHeight];
            canvas.getContext("2d").drawImage(x, 0, 0);
            return canvas.toDataURL();
        }""",
        arg=selector,
    ).json_value()
    file = io.BytesIO(base64.b64decode(source.partition(",")[2]))
    return np.asarray(Image.open(file).convert("RGB")).astype(int)


def downloaded(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path
