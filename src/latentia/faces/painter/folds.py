"""Telling the folds of a face from the pores, freckles and hairs that lie on them.

In each band of detail, a fold is a narrow ridge of contrast. What the quietest places nearby have
too is texture.
"""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.painter.appearance import FLARE, TONE
from latentia.faces.parsing import FACE
from latentia.networks.filters import blur, luma, masked_blur, masked_mean, ramp, resized

# The blurs that part the bands, in pixels. The last is that of the broadest folds.
_SIGMAS = (1.2, 2.5, 5.0, 13.0)
# Contrast is measured on cells of this many pixels, and the quietest of so many cells counts.
_CELL, _REACH = 4, 7


def _nose(points: Tensor) -> Tensor:
    """Its mask. On a turned head it stands out past the nostrils, and would pass for a fold."""
    whole = FACE.polygon(points[landmarks.NOSE]) + FACE.polygon(points[landmarks.NOSE_RIDGE])
    return ramp(blur(whole, 5.0), 0.05, 0.5)


def shading(tone: Tensor, skin: Tensor) -> Tensor:
    """The part of a map of `TONE` that is no broader than folds."""
    return tone - masked_blur(tone, skin, _SIGMAS[-1] * FACE.pixel / TONE.pixel)


def _contrast(band: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """A band's local contrast, and that of the quietest places nearby."""
    cells = F.avg_pool2d(mask, _CELL)
    squares = F.avg_pool2d(luma(band) ** 2 * mask, _CELL) / (cells + 1e-4)
    own = masked_blur(squares, cells, 0.7).sqrt()
    least = -F.max_pool2d(-own.where(cells > 0.5, 1), _REACH, 1, _REACH // 2)
    quiet = masked_blur(least.minimum(own), cells, 2.0)
    return resized(own, mask.shape[1:]), resized(quiet, mask.shape[1:])


def folds(pixels: Tensor, points: Tensor, skin: Tensor) -> tuple[Tensor, Tensor]:
    """The folds in a mask of skin, as logarithms; and that mask less the nose and any beard."""
    mask = skin * (1 - _nose(points))
    brightness = (pixels + FLARE).log()
    levels = [brightness, *(masked_blur(brightness, mask, sigma) for sigma in _SIGMAS)]
    *bands, broad = (finer - coarser for finer, coarser in pairwise(levels))
    contrasts = [_contrast(band, mask) for band in bands]
    hairy = ramp(contrasts[0][1] + contrasts[1][1], 0.035, 0.07)
    # A moustache is as narrow as a fold, but comes with a beard.
    jaw = ramp(FACE.grid()[..., 1] - points[landmarks.NOSE_TIP, 1], -0.02, 0.08)
    bare = mask * (1 - hairy.maximum(jaw * ramp(masked_mean(hairy, jaw * mask), 0.1, 0.35)))
    found = broad
    for band, (own, quiet), kept in zip(bands, contrasts, (1.7, 1.3, 0.8), strict=True):
        found = found + band * (1 - (kept * quiet / (own + 1e-5)) ** 2).relu()
    return found * bare, bare
