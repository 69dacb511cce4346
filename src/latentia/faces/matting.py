"""Sharpening a rough mask with the colours of the picture itself."""

import torch
import torch.nn.functional as F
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


def matte(rough: Tensor, pixels: Tensor) -> Tensor:
    """Near the mask's edge, pixels join the side that they look like, as in GrabCut."""
    bins, belief = _bins(pixels), rough
    near = ramp(blur(rough, 14.0), 0.0, 0.1)
    prior = (0.6 * rough + 0.4 * blur(rough, 10.0)).logit(0.002)
    for _ in range(3):
        evidence = _log_density(bins, belief**3) - _log_density(bins, (1 - belief) ** 4 * near)
        belief = (prior + 1.5 * blur(evidence.clamp(-3, 3), 1.5)).sigmoid()
        prior = prior.lerp(blur(belief, 4.0).logit(0.01), 0.3)
    return ramp(guided(F.threshold(belief, 0.05, 0.0), pixels, 3.0), 0.1, 0.9)
