"""Adaptive discriminator augmentation (Karras et al., 2020): blitting, geometry and colour.

Every transformation applies with one probability, which rises while the discriminator overfits.
Resampling is bicubic, not ADA's wavelet filter; flips, quarter turns and whole-pixel shifts
are exact either way.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.motion import sample

_STEPS_PER_UPDATE = 4


def _rotation(angle: Tensor) -> Tensor:
    return torch.stack((angle.cos(), -angle.sin(), angle.sin(), angle.cos()), 1).view(-1, 2, 2)


def _sometimes(values: Tensor, probability: float) -> Tensor:
    """Zero each image's values with the opposite probability; zero means no change."""
    chosen = torch.rand(len(values), *[1] * (values.ndim - 1)) < probability
    return values * chosen


def warp(images: Tensor, probability: float) -> Tensor:
    count, side = len(images), images.shape[-1]
    mirror = 1 - 2 * _sometimes(torch.randint(2, (count,)), probability)
    quarters = _sometimes(torch.randint(4, (count,)), probability) * (math.pi / 2)
    zoom, stretch = (2 ** _sometimes(0.2 * torch.randn(count), probability) for _ in range(2))
    # One turn before the stretch and one after, which together apply with `probability`.
    each = 1 - math.sqrt(1 - probability)
    before, after = (_sometimes(torch.rand(count) * 2 * math.pi, each) for _ in range(2))
    scales = torch.stack((mirror * zoom * stretch, zoom / stretch), 1)
    linear = _rotation(quarters + before) @ torch.diag_embed(scales) @ _rotation(after)
    whole = ((torch.rand(count, 2) * 2 - 1) * side / 8).round() * 2 / side
    shift = _sometimes(whole, probability) + _sometimes(torch.randn(count, 2) / 4, probability)
    matrix = torch.cat((linear, shift[..., None]), 2).to(images)
    grid = F.affine_grid(matrix, list(images.shape), align_corners=False)
    return sample(images, grid, "reflection")


def recolour(images: Tensor, probability: float) -> Tensor:
    def maybe(values: Tensor) -> Tensor:
        return _sometimes(values, probability).view(-1, 1, 1, 1).to(images)

    count = len(images)
    images = (images + maybe(0.2 * torch.randn(count))) * 2 ** maybe(0.5 * torch.randn(count))
    luma = images.mean(1, keepdim=True)
    chroma = images - luma
    # Hue is a rotation about the grey axis; the rolls are the cross product with that axis.
    hue = maybe(torch.rand(count) * 2 * math.pi)
    chroma = chroma * hue.cos() + (chroma.roll(1, 1) - chroma.roll(-1, 1)) * hue.sin() / 3**0.5
    flip = 1 - 2 * maybe(torch.randint(2, (count,)))
    return luma * flip + chroma * 2 ** maybe(torch.randn(count))


class AdaptiveAugment(nn.Module):
    """Steers the probability so that the mean sign of real logits nears `target`.

    Args:
        images: How many it takes for the probability to go from 0 to 1.
    """

    probability: Tensor
    tally: Tensor

    def __init__(self, target: float, images: int) -> None:
        super().__init__()
        self.target, self.images = target, images
        self.register_buffer("probability", torch.zeros(()))
        # The sum of the signs, and their number, since the last update.
        self.register_buffer("tally", torch.zeros(2))

    def forward(self, images: Tensor) -> Tensor:
        probability = self.probability.item()
        if probability == 0:
            return images
        with torch.autocast(images.device.type, enabled=False):
            return recolour(warp(images, probability), probability)

    @torch.no_grad()
    def observe(self, real_logits: Tensor, step: int) -> None:
        self.tally[0] += real_logits.sign().sum()
        self.tally[1] += real_logits.numel()
        if (step + 1) % _STEPS_PER_UPDATE == 0:
            signs, count = self.tally
            self.probability.add_((signs / count - self.target).sign() * count / self.images)
            self.probability.clamp_(0, 1)
            self.tally.zero_()
