"""Cheap, differentiable augmentations that can be applied twice alike."""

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
    side = images.shape[-1]
    places = (torch.arange(side, device=images.device) - shifts[..., None]) % (2 * side)
    return _taken(images, torch.minimum(places, 2 * side - 1 - places))


def patches(side: int, *batches: Tensor) -> list[Tensor]:
    """The same square from the n-th picture of each batch, most often near the middle."""
    (count, _, size, _), device = batches[0].shape, batches[0].device
    corners = (torch.rand(2, count, 2, device=device).mean(0) * max(size - side + 1, 1)).long()
    places = corners[..., None] + torch.arange(min(side, size), device=device)
    return [_taken(batch, places) for batch in batches]


def _taken(images: Tensor, places: Tensor) -> Tensor:
    """Each picture's pixels in these rows and columns, (B, 2, side)."""
    rows, columns = places.unbind(1)
    index = (rows[:, :, None] * images.shape[-1] + columns[:, None, :]).flatten(1)[:, None]
    taken = images.flatten(2).gather(2, index.expand(-1, images.shape[1], -1))
    return taken.unflatten(2, (-1, places.shape[2])).contiguous(memory_format=torch.channels_last)
