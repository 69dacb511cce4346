"""Sharpening a rough mask with the colours of the picture itself."""

import torch
from torch import Tensor

from latentia.networks.filters import blur, guided, luma, ramp

# Brightness, two tints and texture.
_BINS = torch.tensor([14, 9, 9, 5])


def _bins(pixels: Tensor) -> Tensor:
    """Each pixel's cell in a histogram, (H, W)."""
    logs, grey = (blur(pixels, 0.8) + 0.04).log(), (luma(pixels) + 0.04).log()
    texture = blur((grey - blur(grey, 1.2)).abs(), 1.5).add(0.003).log()
    features = torch.cat((luma(logs), logs.diff(dim=0), texture)).flatten(1)
    low, high = features[:, ::11].quantile(torch.tensor([0.01, 0.99]), 1)[..., None]
    cells = ((features - low) / (high - low + 1e-4)).clamp(0, 0.999) * _BINS[:, None]
    strides = _BINS.prod() // _BINS.cumprod(0)
    return (cells.long() * strides[:, None]).sum(0).view(pixels.shape[1:])


def _log_density(bins: Tensor, weights: Tensor) -> Tensor:
    counts = bins.flatten().bincount(weights.flatten(), int(_BINS.prod())).view(*_BINS)
    counts = blur(blur(counts, 0.5).permute(2, 3, 0, 1), 0.6).permute(2, 3, 0, 1)
    return (counts.flatten() / (counts.sum() + 1) + 2e-5).log()[bins][None]


def matte(logits: Tensor, pixels: Tensor) -> Tensor:
    """Where a mask is unsure, pixels join the side that they look like, as in GrabCut."""
    bins, rough = _bins(pixels), logits.sigmoid()
    near = ramp(blur(rough, 8.0), 0.0, 0.1)
    evidence = _log_density(bins, rough**3) - _log_density(bins, (1 - rough) ** 4 * near)
    belief = (1.3 * logits + blur(evidence.clamp(-2, 2), 1.2)).sigmoid()
    return ramp(guided(belief, pixels, 2.0), 0.15, 0.85)
