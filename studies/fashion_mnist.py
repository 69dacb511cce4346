"""Write Fashion-MNIST (Xiao et al., 2017) as two zips of PNG files.

python studies/fashion_mnist.py OUT [--source FOLDER]
"""

import argparse
import gzip
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from latentia.io.files import atomic_write

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--source",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="the published .gz files; by default where Debian's dataset-fashion-mnist puts them",
    )
    arguments = parser.parse_args()
    for name, published in (("train", "train"), ("test", "t10k")):
        raw = gzip.decompress((arguments.source / f"{published}-images-idx3-ubyte.gz").read_bytes())
        images = np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 28, 28)
        path = arguments.out / f"fashion_{name}.zip"
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            for index, image in enumerate(images):
                with archive.open(f"{index:05}.png", "w") as entry:
                    Image.fromarray(image).save(entry, "PNG")
