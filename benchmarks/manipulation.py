"""What manipulation inversion adds to a step of fine-tuning `faces64`.

python benchmarks/manipulation.py IMAGES
"""

import sys
from pathlib import Path
from statistics import median

from timing import take_turns

import latentia
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer

VARIANTS = {
    "plain": {"kind": "none"},
    "ours": {"kind": "ours"},
    "paper": {"kind": "paper"},
    "paper, searching by ascent": {"kind": "paper", "search": "ascent"},
}

if __name__ == "__main__":
    data = ImageSet(find_images([Path(sys.argv[1])])[:200], 64, print)
    model, steps = latentia.load("faces64"), {}
    for name, settings in VARIANTS.items():
        run = encoder_run({"fine_tune": True, "manipulation": settings}, model.config)
        steps[name] = Trainer(new_recipe(run, model), data, run).advance
    times = take_turns(steps, rounds=7)
    print(f"A plain step: {median(each['plain'] for each in times):.2f} s")
    for name in list(VARIANTS)[1:]:
        print(f"{name}: {median(each[name] / each['plain'] for each in times):.2f} plain steps")
