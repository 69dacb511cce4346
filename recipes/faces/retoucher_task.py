"""Making painted expressions pass for real ones by a small change (Shrivastava et al., 2017)."""

import augment
import torch
from paint_smiles import STORED

from latentia.faces.networks import Retoucher as Network
from latentia.faces.painter.appearance import FLARE
from latentia.faces.window import Window

RATE, CRITICS, EACH = 1e-3, 2, 4
# The network's window, in the stored pictures' own coordinates.
SEEN = Window(0.0, 0.0, Network.window.span / STORED.span * 2, *Network.window.shape)


def draw(faces, opens):
    """Rows of painted faces, and of people like them who really have that expression."""
    position, people = faces["position"], faces["people"] / faces["people"].std(0)
    painted = torch.multinomial((faces["opens"] == opens).float(), EACH)
    alike = (-2 * torch.cdist(people[painted], people) ** 2).exp() + 1e-6
    real = torch.multinomial(alike * (position > 0.2 if opens else position < -0.7), 1)[:, 0]
    return painted, real


def seen(maps):
    count = len(maps)
    maps = maps.flip(3).where(augment.chance(0.5, count), maps) / 255
    nowhere = torch.zeros(count, 1, 2)
    return augment.view(maps, nowhere, SEEN, nowhere[:, 0], 5, 0.08, 0.08, "border", "bicubic")[0]


def batch(faces):
    rows = zip(draw(faces, False), draw(faces, True), strict=True)
    painted, real = (
        seen(faces[name][torch.cat(x)]) for name, x in zip(("painted", "real"), rows, strict=True)
    )
    lit = augment.soften(augment.relight(torch.cat((painted[:, :3], real)).clamp(0, 1)), 1.0)
    return *(lit + augment.grain(lit)).clamp(0, 1).chunk(2), painted[:, 3:]


def loss(network, faces, critics):
    painted, real, mask = batch(faces)
    gain = network(painted, torch.arange(len(painted)) >= len(painted) // 2) * mask
    made = ((painted + FLARE) * gain.exp() - FLARE).clamp(0, 1)
    return {
        "critics": 0.1 * critics(made, real),
        "gain": gain.abs().mean() + 6 * gain.square().mean() + 200 * (gain**4).mean(),
    }
