"""The time from a slider's move to the frame that shows its result, in Chromium.

It needs the `dev` and `editor` extras, and `chromium` on the PATH.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright
from skimage import data

MOVE = """async value => {
    const picture = () => document.querySelector("#preview img[alt=After]");
    const slider = document.querySelector("input[type=range][aria-label=smile]");
    const old = picture().src, start = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    while (picture().src == old || !picture().complete) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""

command = [sys.executable, "-m", "latentia", "serve", "--port", "0"]
with (
    subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
    sync_playwright() as playwright,
    TemporaryDirectory() as folder,
):
    try:
        address = next(x for line in server.stderr for x in line.split() if x.startswith("http"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for side in (512, 3500):
            photo = Path(folder) / "portrait.jpg"
            Image.fromarray(data.astronaut()).resize((side, side)).save(photo)
            page = browser.new_page()
            page.goto(address)
            page.locator("#photo input[type=file]").set_input_files(photo)
            page.get_by_alt_text("After", exact=True).wait_for()
            times = [page.evaluate(MOVE, -(n + 1) / 10) for n in range(30)]
            print(f"{side} px photo: median {median(times):.0f} ms, slowest {max(times):.0f} ms")
            page.close()
    finally:
        server.terminate()
