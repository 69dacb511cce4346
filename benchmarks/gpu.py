"""`accelerate`, and training that is compiled or replayed as CUDA graphs, against the plain way.

python benchmarks/gpu.py [--device cpu --size 64]

The plain path has PyTorch's defaults, such as TF32 convolutions. Errors are against full float32.
"""

import argparse
import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from published import error, published
from timing import compare, seconds

import latentia
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer


def inference(device, size):
    plain = published("e4e", size).to(device)
    image = torch.rand(1, 3, 256, 256, device=device) * 2 - 1
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        exact = plain.decode(plain.encode(image))
    models = {
        "accelerated": latentia.accelerate(copy.deepcopy(plain)),
        "bfloat16 alone": latentia.accelerate(copy.deepcopy(plain), compile=False),
        "plain": plain,
    }
    jobs = {name: lambda x=x: x.decode(x.encode(image)) for name, x in models.items()}
    print(f"e4e, encode and decode of one {size} px image")
    for name, work in jobs.items():
        print(f"  {name}: the first takes {seconds(work):.1f} s, error {error(work(), exact):.1e}")
    compare(jobs, rounds=20, warm_up=3)


def training(device, size, folder):
    """The loss network is ResNet-18, from the hub's cache."""
    data = ImageSet(find_images([folder]), 256, print)
    generator, trainers = published(None, size), {}
    usual = {"preset": "e4e", "device": device, "losses": {"identity": 0}, "rows_start": 0}
    usual |= {"rows_every": 0, "perceptual": "resnet"}
    for name, own in {
        "compiled bfloat16": {"precision": "bfloat16", "compile": True},
        "bfloat16 alone": {"precision": "bfloat16"},
        "plain": {"precision": "float32"},
    }.items():
        run = encoder_run(usual | own, generator.config)
        torch.manual_seed(0)
        trainers[name] = trainer = Trainer(new_recipe(run, generator), data, run)
        start, loss = seconds(trainer.advance), trainer.curves()["encoder/pixel"][0]
        print(f"  {name}: the first step takes {start:.1f} s, pixel loss {loss:.5f}")
    compare({name: trainer.advance for name, trainer in trainers.items()}, rounds=10)


def graphs(device, folder, kind, settings):
    data, jobs = ImageSet(find_images([folder]), 64, print), {}
    ways = {"graphs": {"graphs": True}, "bfloat16 alone": {}, "plain": {"precision": "float32"}}
    for name, own in ways.items():
        run = plan_run(kind, settings | own | {"device": device}, None)
        jobs[name] = Trainer(new_recipe(run, None), data, run).advance
    print(f"A step of {kind} {settings}")
    compare(jobs, rounds=30, warm_up=6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=1024)
    given = parser.parse_args()
    inference(given.device, given.size)
    with TemporaryDirectory() as folder:
        for n, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (8, 256, 256, 3))):
            Image.fromarray(pixels.astype("u1")).save(f"{folder}/{n}.png")
        graphs(given.device, Path(folder), "ae", {"preset": "paper"})
        graphs(given.device, Path(folder), "stylegan2", {"method": {"critics_start": 0}})
        print("A step of e4e's training")
        training(given.device, given.size, Path(folder))
