"""Train one of the networks in latentia.faces.networks. The same command resumes.

python recipes/faces/train.py parser|lips|glasses FOLDER STEPS
"""

import importlib
import sys
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from latentia.core.devices import keep_freed_memory
from latentia.faces.landmarks import mirrored
from latentia.io.files import atomic_write


class Faces:
    """The labelled faces, as arrays with a row for each."""

    def __init__(self, folder):
        self.folder = folder
        self.arrays = {
            name: torch.from_numpy(array)
            for file in ("landmarks.npz", "regions.npz")
            if (folder / file).exists()
            for name, array in np.load(folder / file).items()
            if name != "names"
        }

    def __getitem__(self, name):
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
    checkpoint, start, totals = folder / f"{name}.pt", 0, {}
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        start = state["step"]
    for step in range(start + 1, steps + 1):
        torch.manual_seed(step)
        optimizer.param_groups[0]["lr"] = 4e-3 * min(step / 100, 1, 1.6 * (1.005 - step / steps))
        terms = task.loss(network, faces)
        sum(terms.values()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        totals = {key: totals.get(key, 0) + term.item() / 100 for key, term in terms.items()}
        if step % 100 == 0 or step == steps:
            means = (f"{key} {total:.4f}" for key, total in totals.items())
            print(step, f"{time.process_time():.0f} s", *means, flush=True)
            totals, state = {}, network.state_dict()
            with atomic_write(checkpoint) as file:
                torch.save(
                    {"network": state, "optimizer": optimizer.state_dict(), "step": step}, file
                )
            halved = {
                key: x.half().contiguous() for key, x in state.items() if x.is_floating_point()
            }
            save_file(halved, folder / f"{name}.safetensors")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
