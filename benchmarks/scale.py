"""How time and memory grow with the number of images, and how long training waits for them.

python benchmarks/scale.py IMAGES
"""

import io
import subprocess
import sys
import tarfile
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import seconds

from latentia import save_model
from latentia.families.autoencoder.config import VectorConfig
from latentia.families.autoencoder.model import VectorAutoencoder
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer

RUN = plan_run("ae", {"preset": "paper"})
SHARD = 1000


def autoencoder():
    return VectorAutoencoder(VectorConfig(autoencoder=RUN.autoencoder))


def waiting(sources):
    for name, room in (("stored", 1 << 30), ("decoded at every step", 0)):
        data = ImageSet(sources, 64, print, cache_bytes=room)
        trainer, batch, waits = Trainer(new_recipe(RUN), data, RUN), data.batch, []

        def timed(indices, batch=batch, waits=waits):
            start, images = time.perf_counter(), batch(indices)
            waits.append(time.perf_counter() - start)
            return images

        data.batch = timed
        total = sum([seconds(trainer.advance) for _ in range(65)][5:])
        print(f"Images {name}: {total / 60:.4f} s a step, {sum(waits[5:]) / total:.1%} to get them")


def write_shards(sources, count, folder):
    folder.mkdir()
    files = cycle(source.open().read() for source in sources)
    for shard in range(count // SHARD):
        with tarfile.open(folder / f"{shard:03}.tar", "w") as archive:
            for n, content in enumerate(islice(files, SHARD)):
                entry = tarfile.TarInfo(f"{shard}-{n}.jpg")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))


def cost(*words):
    """A command's seconds, and its peak memory in MB. `getrusage` would count its parent's too."""
    script = "import latentia.cli as x; x.app(standalone_mode=False); "
    script += "print(open('/proc/self/status').read())"
    start, command = time.perf_counter(), [sys.executable, "-c", script, *words]
    status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, int(status.split("VmHWM:")[1].split()[0]) / 1024


def growth(sources, folder):
    save_model(autoencoder(), model := folder / "model.safetensors")
    costs = {}
    for count in (3_000, 30_000):
        write_shards(sources, count, shards := folder / str(count))
        scores = "--parts", "reconstruction", "--metrics", "mse"
        for words in (
            ("train", "ae", shards, "--preset", "paper", "--steps", "5", "--out", f"{shards}-run"),
            ("encode", shards, "--model", model, "--out", f"{shards}.safetensors"),
            ("evaluate", shards, "--model", model, *scores),
        ):
            costs.setdefault(words[0], []).append(cost(*words))
    print("3,000 and 30,000 images")
    for name, ((few, less), (many, more)) in costs.items():
        print(f"{name}: {few:.1f} and {many:.1f} s, {less:.0f} and {more:.0f} MB")


if __name__ == "__main__":
    found = find_images([Path(sys.argv[1])])[:SHARD]
    with TemporaryDirectory() as temporary:
        growth(found, Path(temporary))
    waiting(found)
