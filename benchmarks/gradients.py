"""Training steps, against float32 and the plain path.

python benchmarks/gradients.py IMAGES
"""

import sys

from timing import compare

import latentia
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.networks.fast.packing import plain_path
from latentia.training.loop import Trainer

# One at which the critics have joined, and no lazy penalty falls due for a while.
STEP = 1601


def stepping(images, kind, settings, base=None):
    run = plan_run(kind, settings, base and base.config)
    data = ImageSet(images, run.image_shape(base and base.config)[0], print)
    trainer = Trainer(new_recipe(run, base), data, run)

    def step():
        trainer.step = STEP
        trainer.advance()

    return step


def training(images, kind, settings, base=None):
    print(f"A step of {kind} {settings}")
    usual = stepping(images, kind, settings, base)
    exact = stepping(images, kind, settings | {"precision": "float32"}, base)
    compare({"default": usual, "float32": exact, "plain": plain_path()(exact)}, rounds=3)


if __name__ == "__main__":
    images = find_images(sys.argv[1:])[:64]
    training(images, "ae", {"preset": "paper"})
    training(images, "stylegan2", {"preset": "quick"})
    training(images, "encoder", {"preset": "quick"}, latentia.load("faces64"))
    training(images, "stylegan2", {"preset": "ada", "size": 64, "batch_size": 4})
