"""Train one of the networks in latentia.faces.networks. The same command resumes.

python recipes/faces/train.py parser|hair|lips|glasses|worn|retoucher FOLDER STEPS
"""

import copy
import importlib
import sys
import time
from pathlib import Path

import numpy as np
import torch
from critics import Critics
from safetensors.torch import load_file, save_file

from latentia.core.devices import keep_freed_memory
from latentia.faces.landmarks import mirrored
from latentia.io.files import atomic_write
from latentia.training.recipe import update_average


class Faces:
    """The labelled faces, as arrays with a row for each."""

    def __init__(self, folder):
        self.folder, self.arrays = folder, {}
        self.files = [np.load(file) for file in sorted(folder.glob("*.npz"))]

    def __getitem__(self, name):
        if name not in self.arrays:
            self.arrays[name] = torch.from_numpy(next(x[name] for x in self.files if name in x))
        return self.arrays[name]

    def draw(self, weights, count):
        """Rows, pictures from 0 to 1, landmarks, and whether all those are mirrored."""
        rows, flipped = torch.multinomial(weights.float(), count), bool(torch.rand(()) < 0.5)
        images, points = self["images"][rows].permute(0, 3, 1, 2) / 255, self["points"][rows]
        if flipped:
            images, points = images.flip(3), mirrored(points)
        return rows, images, points, flipped


def main(name, folder, steps):
    keep_freed_memory()
    torch.manual_seed(0)
    task, faces = importlib.import_module(f"{name}_task"), Faces(folder)
    network = task.Network().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), fused=True)
    kinds, rate = getattr(task, "CRITICS", 0), getattr(task, "RATE", 4e-3)
    critics = [Critics(kinds)] if kinds else []
    # Against critics a network swings to and fro, and its average is far cleaner.
    average = copy.deepcopy(network) if critics else network
    parts = [network, average, optimizer]
    for x in critics:
        parts += [x.sets, *(phase.optimizer for phase in x.phases)]
    checkpoint, start, totals = folder / f"{name}.pt", 0, {}
    if checkpoint.exists():
        start, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    elif hasattr(task, "START"):
        weights = load_file(folder / f"{task.START}.safetensors")
        network.load_state_dict(weights, strict=getattr(task, "STRICT", True))
    for step in range(start + 1, steps + 1):
        torch.manual_seed(step)
        optimizer.param_groups[0]["lr"] = rate * min(step / 100, 1, 1.6 * (1.005 - step / steps))
        terms = task.loss(network, faces, *critics)
        sum(terms.values()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        for x in critics:
            update_average(average, network, 150, step)
            terms |= {f"critic of {key}": term for key, term in x.learn().items()}
        totals = {key: totals.get(key, 0) + term.item() / 100 for key, term in terms.items()}
        if step % 100 == 0 or step == steps:
            means = (f"{key} {total:.4f}" for key, total in totals.items())
            print(step, f"{time.process_time():.0f} s", *means, flush=True)
            totals, state = {}, average.state_dict()
            with atomic_write(checkpoint) as file:
                torch.save([step, *(part.state_dict() for part in parts)], file)
            halved = {
                key: x.half().contiguous() for key, x in state.items() if x.is_floating_point()
            }
            save_file(halved, folder / f"{name}.safetensors")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
