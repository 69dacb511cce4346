"""Going on from drawn glasses to real ones, whose traces critics look for."""

from functools import cache

import glasses_task
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from latentia.faces import landmarks
from latentia.faces.networks import GlassesRemover as Network
from latentia.networks.filters import blur, luma, ramp

START, RATE, CRITICS = "glasses", 1e-3, 1
CLEAN, DRAWN, WORN = 4, 3, 4


@cache
def first_network(faces):
    network = Network().eval()
    network.load_state_dict(load_file(faces.folder / f"{START}.safetensors"))
    return network


@cache
def worn_and_clear(faces):
    """Sunglasses are left out, as there are no eyes to find behind them."""
    clear = faces["glasses"] > 0.9
    for row in clear.nonzero()[:, 0]:
        eyes = landmarks.eyes_and_mouth(faces["points"][row])[:2]
        grey = blur(luma(faces["images"][row].permute(2, 0, 1) / 255), 3.0)[0]
        lenses, cheeks = (
            grey[tuple(((eyes + torch.tensor([1, 1 + drop])) * 128).long().T.flip(0))]
            for drop in (0.07, 0.28)
        )
        clear[row] = (lenses > 0.6 * cheeks).all()
    return clear


def loss(network, faces, critics):
    weights = 1 + 2 * faces["sharp"][: len(faces["glasses"])]
    drawn, clean, frames = glasses_task.pairs(faces, CLEAN, DRAWN)
    worn = glasses_task.photographed(faces, worn_and_clear(faces) * weights, WORN)
    bare, logits, verdict = network(torch.cat((drawn, worn)))
    made = torch.cat((bare[:2], bare[CLEAN:]))
    real = glasses_task.photographed(faces, (faces["glasses"] < 0.03) * weights, len(made))
    with torch.no_grad():
        found = first_network(faces)(worn)[1].sigmoid()
    far = 1 - ramp(blur(found, 2.0), 0.02, 0.3)
    return glasses_task.terms(bare, logits, verdict, clean, frames, DRAWN) | {
        "critics": 0.25 * critics(made, real),
        "kept": 8 * ((bare[CLEAN:] - worn).abs() * far).mean(),
        # The critics would rather see a faint frame than a blurred fill.
        "found": 6 * F.binary_cross_entropy_with_logits(logits[CLEAN:], ramp(found, 0.02, 0.7)),
    }
