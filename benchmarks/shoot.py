"""A folder of twelve-megapixel photos, beside the same photos one at a time.

python benchmarks/shoot.py [COUNT]
"""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage import data
from timing import seconds

import latentia
from latentia.api.photo import edit_photo
from latentia.core.devices import keep_freed_memory
from latentia.faces.framing import FacePicker
from latentia.io.images.sources import find_images

BY = {"smile": -2}


def fill(folder, count):
    portrait = np.array(
        Image.fromarray(data.astronaut()).resize((4000, 3000), box=(0, 0, 512, 384))
    )
    grain = np.random.default_rng(0).integers(-5, 6, (3000, 4000, 1), np.int16)
    photo = (portrait + grain).clip(0, 255).astype(np.uint8)
    for n in range(count):
        Image.fromarray(np.roll(photo, n, 1)).save(folder / f"{n:03}.jpg", quality=92)


def one_at_a_time(sources, out, format):
    offset, pick = pipe.offset(BY), FacePicker("largest", pipe.reporter)
    for source in sources:
        edit_photo(pipe.codec, source, offset, pick).save(out / f"{source.path.stem}.{format}")


def overlapped(sources, out, format):
    latentia.edit_files(pipe, sources, out, BY, format=format)


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def timed(work, sources, format):
    """The seconds for each photo, and the cores that were busy."""
    with TemporaryDirectory() as out:
        start = time.process_time()
        taken = seconds(lambda: work(sources, Path(out), format))
        return taken / len(sources), (time.process_time() - start) / taken


keep_freed_memory()
pipe = latentia.Pipeline.load(device="cpu", progress=False)
with TemporaryDirectory() as folder:
    fill(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100)
    sources = find_images(folder)
    few = sources[: max(len(sources) // 5, 1)]
    timed(overlapped, few, "png")
    early = peak_gigabytes()
    print(f"{len(sources)} photos of 12 megapixels")
    for format in ("png", "jpg"):
        # Before and after, which spreads a drift in speed over both alike.
        runs = (one_at_a_time, few), (overlapped, sources), (one_at_a_time, few)
        first, (each, cores), last = (timed(*run, format) for run in runs)
        alone, its_cores = np.mean([first, last], 0)
        print(f"  {format}, one at a time: {alone:.2f} s each, {its_cores:.1f} cores busy")
        print(f"  {format}, as a folder: {each:.2f} s each, {cores:.1f} cores busy")
        print(f"  {format}: {alone / each:.2f} times as fast")
    print(f"  peak memory: {early:.2f} GB after {len(few)}, {peak_gigabytes():.2f} GB after all")
