"""What each of two processes does in `test_processes.py`. It leaves its findings in a file."""

import json
import sys
from pathlib import Path

import torch
from support import run
from tiny_runs import KINDS, arguments

from latentia.core import processes
from latentia.core.codec import checksum
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.config import RunConfig
from latentia.training.loop import Trainer
from latentia.training.recipe import Phase, Recipe


class Mean(Recipe):
    """One step at rate ½ moves `colour` to the batch's mean. Only the leader uses `own`."""

    result = preview = compile_parts = None

    def __init__(self):
        super().__init__()
        self.colour, self.own, self.unused = (torch.nn.Parameter(torch.ones(())) for _ in range(3))
        self.norm = torch.nn.BatchNorm2d(3, affine=False, momentum=1)

    def phases(self):
        def loss(images, step):
            self.norm(images)
            own = self.own if processes.leads() else torch.zeros(())
            return {"gap": (images - self.colour).square().mean(), "own": own}

        return [Phase("mean", torch.optim.SGD(self.parameters(), 0.5), loss)]


def main(folder):
    found = {"states": {}, "noise": [], "output": {}}
    data = ImageSet(find_images([folder / "data"]), 16, print)
    trainer = Trainer(Mean(), data, RunConfig(steps=1, batch_size=12, precision="float32"))
    trainer.advance()
    found["mean"] = {name: x.tolist() for name, x in trainer.recipe.state_dict().items()}
    advance = Trainer.advance

    def watched(self):
        advance(self)
        found["states"].setdefault(kind, []).append(checksum(self.recipe.state_dict()))
        found["noise"].append(torch.rand(()).item())

    Trainer.advance = watched
    for kind in KINDS:
        run(*arguments(kind, folder, kind, 5))
    found["uneven"] = run(*arguments("ae", folder, "odd", 1), "--batch-size", 5, fails=True).stderr
    for name, command in json.loads((folder / "commands.json").read_text()).items():
        result = run(*command, fails=name == "encode")
        found["output"][name] = result.stdout, result.stderr
    (folder / f"{processes.rank()}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    with processes.together():
        main(Path(sys.argv[1]))
    threads = [x.read_text() for x in Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in threads), threads
