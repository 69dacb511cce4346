"""Every command on a small and a large input, as a new process and again in a warm one.

python benchmarks/features.py [WORD…]

The warm time is what a Python program pays, as the commands only call the Python interface. Words
choose the commands that contain them.
"""

import contextlib
import io
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage import data
from timing import seconds

from latentia.cli import app

# The side of a photo, and how many crops, codes or pictures there are.
SIZES = {"small": (600, 16), "large": (5000, 256)}
COMMANDS = """
edit photo.jpg --by smile=2 --out out/result.jpg
edit photo.jpg --by age=2 --by glasses=2 --by hair_color=1 --out out/result.jpg
edit photo.jpg --by smile=0.5,1,2 --sheet --mask --format jpg --out out
edit photo.jpg --aligned --by smile=2 --refine 2 --out out
edit crops --aligned --by smile=2 --out out
align photo.jpg --out out
sweep photo.jpg --by smile=2 --out out/sweep.gif
interpolate photo.jpg crops/1.jpg --steps {count} --out out
encode crops --aligned --out out/codes.safetensors
decode codes.safetensors --by smile=2 --out out
sample --count {count} --out out
directions labels crops --aligned --labels labels.csv --fit bright --out out/bright.directions
directions pca --count 10 --out out/shapes.directions
diagnose codes.npy --out out/report.html
fit-prior codes.npy --out out/codes.prior
evaluate crops --aligned --parts reconstruction --metrics mse,ssim,lpips,frechet
convert faces256 --out out/copy.safetensors
"""


def write_inputs(side, count):
    rng, portrait = np.random.default_rng(0), Image.fromarray(data.astronaut())
    grainy = np.array(portrait.resize((side, side))) + rng.normal(0, 3, (side, side, 1))
    Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save("photo.jpg")
    Path("crops").mkdir()
    rows = ["file,bright"]
    for n, (x, y) in enumerate(rng.uniform(-12, 12, (count, 2))):
        crop = portrait.resize((256, 256), box=(130 + x, 20 + y, 320 + x, 210 + y))
        crop.point(lambda level, n=n: level * (0.7, 1)[n % 2]).save(f"crops/{n}.jpg")
        rows.append(f"{n}.jpg,{n % 2}")
    Path("labels.csv").write_text("\n".join(rows))
    np.save("codes.npy", rng.standard_t(8, (64 * count, count)).astype(np.float32))
    warm(["encode", "crops", "--aligned", "--out", "codes.safetensors"])


def cold(words):
    subprocess.run([sys.executable, "-m", "latentia", *words], check=True, capture_output=True)


def warm(words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not app(words, standalone_mode=False)


def timed(run, words):
    Path("out").mkdir()
    try:
        return seconds(lambda: run(words))
    finally:
        shutil.rmtree("out")


if __name__ == "__main__":
    for name, (side, count) in SIZES.items():
        print(f"{name}: a photo of {side} px, {count} crops, {64 * count} codes of {count}")
        with TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_inputs(side, count)
            for line in COMMANDS.format(count=count).strip().splitlines():
                if not sys.argv[1:] or any(word in line for word in sys.argv[1:]):
                    first, again = (timed(run, line.split()) for run in (cold, warm))
                    print(f"  {first:5.1f} s, warm {again:5.1f} s  {line}", flush=True)
