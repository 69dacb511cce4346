"""The jobs of release.py, for either version. Each line of input takes one turn."""

import io
import json
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import chain, repeat
from pathlib import Path

import torch

import latentia
from latentia.cli import app
from latentia.core.devices import keep_freed_memory
from latentia.networks.layers import resize
from latentia.training.loop import Trainer

FOLDER, JOB, IMAGES = Path(sys.argv[1]), *sys.argv[2:]
FACES64 = FOLDER / "src/latentia/bundled/faces64.safetensors"
# One at which the critics have joined, and no lazy penalty falls due for a while.
STEP = 1601

if OLD := Path(latentia.__file__).is_relative_to(FOLDER):
    from latentia.config.models import ModelConfig
    from latentia.config.resolve import plan_run
    from latentia.images.dataset import ImageSet
    from latentia.images.sources import find_images
    from latentia.models.build import new_model
    from latentia.models.refined import Refined
    from latentia.workflows.train import _recipe

    def new_recipe(run, base):
        return _recipe(run, base, False)[0]
else:
    from latentia.analysis.refined import Refined
    from latentia.families.registry import new_recipe, plan_run
    from latentia.io.images.dataset import ImageSet
    from latentia.io.images.sources import find_images


def refining():
    """One step for a 1024 px generator, which the old version makes and so both can open."""
    if OLD:
        torch.manual_seed(0)
        widths = (512, 512, 512, 512, 512, 256, 128, 64, 32)
        latentia.save_model(new_model(ModelConfig(generator={"widths": widths})), FOLDER / "g")
    generator = latentia.load(FOLDER / "g")

    def drawn(code):
        return resize(generator.decode(code), 256)

    image = drawn(latentia.Code(generator.sample(1, torch.Generator().manual_seed(5))))
    refined = Refined(generator, 1)
    before = (drawn(latentia.Code(refined.mean[None])) - image).square().mean()
    # The first turn is not timed, and gives the error.
    yield
    left = (drawn(refined.encode(image)) - image).square().mean() / before
    while True:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        yield f"{left:.1%} of the error is left; {peak:.1f} GB"
        refined.encode(image)


def training():
    base = latentia.load(FACES64) if JOB == "encoder" else None
    run = plan_run(JOB, {"preset": "quick"}, base and base.config)
    data = ImageSet(find_images([Path(IMAGES)])[:128], 64, print)
    trainer = Trainer(new_recipe(run, base), data, run)
    while True:
        yield
        trainer.step = STEP
        trainer.advance()


def evaluating():
    """All parts and four directions, without the networks that may not be at hand."""
    metrics = "mse,psnr,ssim,ms_ssim,lpips,frechet,kernel,precision,recall,lec,gaussianity"
    yield
    for count in chain([8], repeat(100)):
        words = "evaluate", IMAGES, "--model", FACES64, "--metrics", metrics, "--limit", count
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
            app([*map(str, words), "--json"], standalone_mode=False)
        trip = json.loads(printed.getvalue())["round_trip"]
        found = trip["mse"]["mean"], trip["lpips"]["mean"], trip["distribution"]["frechet"]
        yield "round trips have MSE {:.5f}, LPIPS {:.4f} and distance {:.0f}".format(*found)


keep_freed_memory()
for said in {"refine": refining, "evaluate": evaluating}.get(JOB, training)():
    print(said or "", flush=True)
    if not sys.stdin.readline():
        break
