"""Blurs and soft masks, for maps of shape (..., H, W)."""

from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

_LUMA = torch.tensor([0.299, 0.587, 0.114])[:, None, None]
_BLOCK = 32


@lru_cache(64)
def _bands(size: int, sigma: float, device: torch.device) -> list[tuple[slice, Tensor]]:
    """A blur's matrix in blocks of rows, each cut to the columns that it reaches."""
    places, bands = torch.arange(size), []
    weights = (-(((places[:, None] - places) / sigma) ** 2) / 2).softmax(1)
    # Denormal weights would slow the products many times over.
    for block in (weights * (weights > 1e-8)).split(_BLOCK):
        first, last = block.any(0).nonzero()[[0, -1], 0].tolist()
        bands.append((slice(first, last + 1), block[:, first : last + 1].contiguous().to(device)))
    return bands


def blur(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur that keeps constants at the edges."""
    down, across = (_bands(size, sigma, x.device) for size in x.shape[-2:])
    x = torch.cat([weights @ x[..., reach, :] for reach, weights in down], -2)
    return torch.cat([x[..., reach] @ weights.T for reach, weights in across], -1)


def luma(images: Tensor) -> Tensor:
    """(..., 3, H, W) to (..., 1, H, W)."""
    return (images * _LUMA).sum(-3, keepdim=True)


def masked_blur(x: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """A blur that only the masked pixels contribute to."""
    return blur(x * (mask + 1e-4), sigma) / blur(mask + 1e-4, sigma)


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """(C, H, W) to (C, 1, 1)."""
    mask = mask + 1e-6
    return (x * mask).sum((-2, -1), keepdim=True) / mask.sum((-2, -1), keepdim=True)


def guided(mask: Tensor, image: Tensor, sigma: float) -> Tensor:
    """A rough mask, with its edges moved to the image's (He et al., 2010), channel by channel."""
    mean, share = blur(image, sigma), blur(mask, sigma)
    slope = (blur(image * mask, sigma) - mean * share) / (blur(image**2, sigma) - mean**2 + 4e-4)
    fitted = blur(slope, sigma) * image + blur(share - slope * mean, sigma)
    return fitted.mean(0, keepdim=True).clamp(0, 1)


def resized(x: Tensor, size: Sequence[int]) -> Tensor:
    """(C, h, w) maps at another size."""
    shrinks = x.shape[-1] > size[-1]
    return F.interpolate(x[None], tuple(size), mode="bilinear", antialias=shrinks)[0]


def ramp(x: Tensor, low: float, high: float) -> Tensor:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    t = ((x - low) / (high - low)).clamp(0, 1)
    return t * t * (3 - 2 * t)
