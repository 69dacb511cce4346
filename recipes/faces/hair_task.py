"""The face's own hair: not its hat, and not the hair of whoever stands beside it."""

from dataclasses import replace

import augment
import torch
import torch.nn.functional as F

from latentia.core.devices import has_fast_bfloat16
from latentia.faces.networks import HairFinder as Network
from latentia.networks.filters import blur, ramp

START, RATE, FACES = "parser", 3e-3, 16
# It starts from the layers that it shares with the parser.
STRICT = False
# The labelled squares get a margin, which makes room for the network's wider window.
SIDE, MARGIN = 128, 40


def dyed(images, hair):
    """A few get another colour of hair."""
    gain = (0.3 * torch.randn(len(images), 3, 1, 1) + 0.3 * torch.randn(len(images), 1, 1, 1)).exp()
    return images.lerp((images * gain).clamp_max(1), hair * augment.chance(0.08, len(images)))


def loss(network, faces):
    weights = 2 - faces["sharp"].float()
    rows, images, points, mirrored = faces.draw(weights, FACES)
    masks = faces["masks"][rows, 1], faces["person"][rows], faces["own"][rows]
    hair, person, own = (x[:, None].flip(3) if mirrored else x[:, None] for x in masks)
    hair, person, own, margins = hair / 255, person / 255, own / 255, [MARGIN] * 4
    images = F.pad(dyed(F.avg_pool2d(images, 2), hair), margins, "reflect")
    inside = F.pad(torch.ones_like(own), margins)
    # Past a photo's edge, a crop is a blurred mirror image.
    images = images.lerp(blur(images, 4.0), (1 - inside) * augment.chance(0.5, FACES))
    # Hair may go on past the square, but not far upwards. The border of two real heads is a guess.
    unsure = ramp(blur(F.pad(hair, margins, "reflect"), 3.0), 0.0, 0.2) * (1 - inside)
    unsure[..., : MARGIN // 2, :] = 0
    known = (1 - unsure) * F.pad((2 * own - 1) ** 2, margins, value=0.3)
    hair, person = F.pad(hair, margins), F.pad(hair.maximum(person * own), margins)
    right, down = int(augment.uniform(0.4, 0.8) * SIDE), int(augment.uniform(-0.15, 0.15) * SIDE)
    images, other = augment.with_neighbours(images, person, 0.25, right, down)
    maps = torch.cat((images, hair, known.maximum(other)), 1)
    scale = SIDE / (SIDE + 2 * MARGIN)
    window = replace(Network.window, span=Network.window.span * scale)
    maps, _ = augment.view(maps, points, window, torch.zeros(FACES, 2), 14, 0.25, 0.12)
    images, hair, known = maps.split((3, 1, 1), 1)
    images = augment.sharpen(augment.relight(images), -0.6, 1.4)
    with torch.autocast("cpu", enabled=has_fast_bfloat16(images.device)):
        logits = network(images + augment.grain(images)).float()
    wrong = F.binary_cross_entropy_with_logits(logits, hair, reduction="none")
    return {"hair": 10 * (wrong * known).mean()}
