"""Refinement at 1024 px, training steps against the plain path, and `evaluate`.

python benchmarks/gradients.py IMAGES
"""

import resource
import sys

import torch
from published import published
from timing import compare, seconds

import latentia
from latentia.analysis.refined import Refined
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.networks.fast.packing import plain_path
from latentia.networks.layers import resize
from latentia.training.loop import Trainer

# One at which the critics have joined, and no lazy penalty falls due for a while.
STEP = 1601


@torch.no_grad()
def refinement():
    generator, found = published(None), []
    image = resize(generator.decode(generator.sample(1, torch.Generator().manual_seed(5))), 256)
    refined = Refined(generator, 1)
    taken = seconds(lambda: found.append(refined.encode(image)))
    before, after = (
        (resize(generator.decode(x), 256) - image).square().mean()
        for x in (refined.mean[None], *found)
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"A step of refinement: {taken:.0f} s, {peak:.1f} GB, MSE × {after / before:.2f}")


def training(images, kind, settings, base=None):
    def stepping(precision):
        run = plan_run(kind, settings | {"precision": precision}, base and base.config)
        data = ImageSet(images, run.image_shape(base and base.config)[0], print)
        trainer = Trainer(new_recipe(run, base), data, run)

        def step():
            trainer.step = STEP
            trainer.advance()

        return step

    print(f"A step of {kind} {settings}")
    exact = stepping("float32")
    jobs = {"default": stepping("auto"), "float32": exact, "plain": plain_path()(exact)}
    compare(jobs, rounds=3, warm_up=1)


def evaluation(file):
    def scoring(exact):
        return lambda: latentia.evaluate("faces64", file, limit=50, exact=exact, progress=False)

    print("`evaluate` of 50 faces")
    compare({"default": scoring(False), "exact": scoring(True)}, rounds=1, warm_up=0)


if __name__ == "__main__":
    refinement()
    images = find_images(sys.argv[1:])[:64]
    training(images, "ae", {"preset": "paper"})
    training(images, "stylegan2", {"preset": "quick"})
    training(images, "encoder", {"preset": "quick"}, latentia.load("faces64"))
    training(images, "stylegan2", {"preset": "ada", "size": 64, "batch_size": 4})
    evaluation(sys.argv[1])
