"""What the Gaussian losses add to a step of the paper's AE, and how `diagnose` scales.

python benchmarks/gaussian.py IMAGES
"""

import sys
from pathlib import Path
from statistics import median

import torch
from timing import seconds, take_turns

from latentia import diagnose
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer


def steps(data, rounds=150):
    trainers = {}
    for kind in ("none", "greg", "gaussian", "mmd", "sigreg"):
        run = plan_run("ae", {"preset": "paper", "regulariser": {"kind": kind}})
        trainers[kind] = Trainer(new_recipe(run), data, run)
    times = take_turns({kind: trainer.advance for kind, trainer in trainers.items()}, rounds)
    print(f"A plain step: {1000 * median(each['none'] for each in times):.1f} ms")
    for kind in list(trainers)[1:]:
        print(f"{kind}: {median(each[kind] / each['none'] for each in times) - 1:+.1%}")


def diagnosis():
    codes = torch.randn(100_000, 512, generator=torch.Generator().manual_seed(0))
    few, many = (seconds(lambda x=x: diagnose(x)) for x in (codes[:10_000], codes))
    print(f"diagnose: {few:.1f} s for 10,000 codes of 512, {many:.1f} s for 100,000")


if __name__ == "__main__":
    steps(ImageSet(find_images([Path(sys.argv[1])])[:1000], 64, print))
    diagnosis()
