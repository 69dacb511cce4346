"""Inference at 1024 px, and how soon commands start.

python benchmarks/cpu.py
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from published import error, published
from skimage import data
from timing import compare, seconds

import latentia
from latentia import Code
from latentia.networks.fast.packing import lower_precision, plain_path


def plainly(work):
    return plain_path()(work)


def convolutions(generator, layout):
    """The generator's 3×3 convolutions and nothing else, on inputs that are ready."""
    jobs = []
    for layer in generator.synthesis.layers:
        side = layer.side >> layer.doubles
        x = torch.randn(1, layer.weight.shape[1], side, side).contiguous(memory_format=layout)
        weight = layer.weight.transpose(0, 1) if layer.doubles else layer.weight
        jobs.append((layer.doubles, x, weight.contiguous(memory_format=layout)))

    def work():
        for doubles, x, weight in jobs:
            F.conv_transpose2d(x, weight, stride=2) if doubles else F.conv2d(x, weight, padding=1)

    return work


def synthesis():
    generator = published(None)
    code = Code(generator.sample(1, torch.Generator().manual_seed(0)))

    def decode():
        return generator.decode(code)

    print(f"Synthesis: the first takes {seconds(decode):.2f} s")
    print(f"  error: {error(decode(), plainly(decode)()):.1e}")
    compare(
        {
            "for a picture": lower_precision()(decode),
            "fast": decode,
            "plain": plainly(decode),
            "convolutions alone": convolutions(generator, torch.contiguous_format),
            "the same, channels last": convolutions(generator, torch.channels_last),
        }
    )


def e4e():
    model, image = published("e4e"), torch.rand(1, 3, 256, 256) * 2 - 1

    def encode():
        return model.encode(image)

    def both():
        return model.decode(encode())

    print(f"e4e, encode and decode: the first takes {seconds(both):.2f} s")
    print(f"  error: {error(both(), plainly(both)()):.1e}")
    quick = latentia.accelerate(published("e4e"))
    compare(
        {
            "accelerated": lambda: quick.decode(quick.encode(image)),
            "fast": both,
            "plain": plainly(both),
        }
    )
    print("e4e, encode")
    compare({"fast": encode, "plain": plainly(encode)})


def further_edit(name, model):
    code = model.encode(torch.rand(1, 3, model.input_size, model.input_size) * 2 - 1)
    moved = code.moved(0.1 * torch.randn(model.latent_shape))
    print(f"A further edit with {name}")
    compare(
        {"synthesis": lambda: model.decode(Code(code.latent)), "edit": lambda: model.decode(moved)},
        rounds=11,
    )


def commands():
    def python(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    with TemporaryDirectory() as folder:
        Image.fromarray(data.astronaut()).save(photo := Path(folder) / "photo.jpg")
        edit = "-m", "latentia", "edit", photo, "--by", "smile=2", "--out", folder
        grain = np.random.default_rng(0).normal(0, 3, (3000, 4000, 1))
        large = np.array(Image.open(photo).resize((4000, 3000), box=(0, 0, 512, 384))) + grain
        Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(big := Path(folder) / "big.jpg")
        edit_big = "-m", "latentia", "edit", big, "--by", "smile=-2", "--out"
        print("Commands")
        compare(
            {
                "import torch": python("-c", "import torch"),
                "--help": python("-m", "latentia", "--help"),
                "edit": python(*edit),
                "edit, 12 megapixels": python(*edit_big, folder),
                "the same to JPEG": python(*edit_big, Path(folder) / "result.jpg"),
            },
            rounds=5,
        )


if __name__ == "__main__":
    synthesis()
    e4e()
    further_edit("FSE", published("fse"))
    further_edit("faces64", latentia.load("faces64"))
    commands()
