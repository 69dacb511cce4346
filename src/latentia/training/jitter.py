"""A cheap, differentiable augmentation that can be applied twice alike."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Jitter:
    """A shift by whole pixels and a change of brightness, saturation and contrast, per image."""

    shifts: Tensor
    tones: Tensor

    @classmethod
    def draw(cls, images: Tensor) -> Self:
        count, reach = len(images), images.shape[-1] // 16
        shifts = torch.randint(-reach, reach + 1, (count, 2), device=images.device)
        return cls(shifts, torch.rand(3, count, 1, 1, 1, device=images.device) * 2 - 1)

    def __call__(self, images: Tensor) -> Tensor:
        brightness, saturation, contrast = self.tones
        grey = images.mean(1, keepdim=True)
        images = grey + (images - grey) * (1 + 0.3 * saturation)
        return shift(images * (1 + 0.2 * contrast) + 0.15 * brightness, self.shifts)


def shift(images: Tensor, shifts: Tensor) -> Tensor:
    """Move square images by (B, 2) whole pixels, down and right, mirroring at the edges."""
    count, channels, side, _ = images.shape
    places = (torch.arange(side, device=images.device) - shifts[..., None]) % (2 * side)
    rows, columns = torch.minimum(places, 2 * side - 1 - places).unbind(1)
    index = (rows[:, :, None] * side + columns[:, None, :]).view(count, 1, -1)
    moved = images.flatten(2).gather(2, index.expand(-1, channels, -1))
    return moved.view_as(images).contiguous(memory_format=torch.channels_last)
