"""The time from a slider's move to the frame that shows its result, in Chromium, and other waits.

It needs the `dev` and `editor` extras, and `chromium` on the PATH.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urljoin, urlsplit

from PIL import Image
from playwright.sync_api import sync_playwright
from skimage import data

EXPLORED = "samples", "blend", "mix", "blend_sweep", "component"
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
            asked = []
            page.on("request", lambda request, asked=asked: asked.append(request.url))
            start = time.perf_counter()
            page.locator("#photo input[type=file]").set_input_files(photo)
            page.get_by_alt_text("After", exact=True).wait_for()
            print(f"{side} px photo: shown after {time.perf_counter() - start:.2f} s")
            times = [page.evaluate(MOVE, -(n + 1) / 10) for n in range(30)]
            print(f"  slider: median {median(times):.0f} ms, slowest {max(times):.0f} ms")
            last = next(url for url in reversed(asked) if "/edit/after" in url)
            for url in (
                *(last.replace("/after", f"/{x}") for x in ("result", "picture", "sweep", "code")),
                *(urljoin(last, f"/explore/{x}") for x in EXPLORED),
            ):
                start = time.perf_counter()
                assert page.request.get(url).ok
                print(f"  {urlsplit(url).path}: {time.perf_counter() - start:.2f} s")
            page.close()
    finally:
        server.terminate()
