"""Changing the hair's colour, and keeping every strand."""

import torch
from torch import Tensor

from latentia.faces.painter.appearance import FLARE
from latentia.faces.parsing import HEAD, ParsedFace
from latentia.faces.paste import Change
from latentia.networks.filters import blur, luma, masked_blur, masked_mean, ramp

# The colour of natural hair over its brightness, from brown to blond.
_NATURAL = torch.tensor([1.2, 0.96, 0.72])[:, None, None]


def recoloured(face: ParsedFace, shift: Tensor, grey: float) -> Change:
    """Move the logarithm of the hair's brightness as `shift` does, then move it towards grey."""
    pixels, mask = face.seen_in(HEAD), blur(face.hair, 1.2) * HEAD.vignette(0.25)
    # The mask strays onto hats and bald heads, but hair is never vivid, and skin never greys.
    soft = (blur(pixels, 1.5) + FLARE).log()
    mask = mask * (
        1 - ramp(torch.maximum(soft[1:].amax(0) - soft[0], soft[2] - soft[1]), 0.15, 0.3)
    )
    if not shift.any():
        # Blond hair has a scalp's colour, but shows strands.
        shade = (luma(pixels) + FLARE).log()
        strands = masked_blur((shade - blur(shade, 1.5)).abs(), mask**4, 8.0)
        strands = ramp(strands, 0.012, 0.028) * (1 - ramp(face.masks(HEAD)[:1], 0.2, 0.7))
        darker = luma((face.skin_colour + FLARE).log() - soft)
        mask = mask * strands.maximum(ramp(darker, 0.5, 0.9))
    brightness, grey = luma(pixels), min(grey, 0.8)
    old = float(masked_mean(brightness, face.hair**4)) + FLARE
    # In this light, blond hair is no brighter than skin.
    most = max(old, 0.85 * float(luma(face.skin_colour)))
    dyed = min(old * float((luma(shift) - 0.35 * luma(shift).clamp_max(0)).exp()), most)
    level = torch.tensor(dyed + grey * max(min(most, 2 * dyed) - dyed, 0)).div(old).log()
    relative = (blur(brightness, 1.0) + FLARE) / old
    # Highlights gain less than the rest, and bright things behind the strands stay as they are.
    share = (1.35 - 0.35 * relative).clamp(0, 1) if level > 0 else torch.ones(())
    share = share * mask * (1 - (1 - mask) * ramp(relative, 1.2, 2.2))
    gain, own_tint = (level * share).exp(), (1 - luma(shift).abs()).clamp_min(0.45)
    tinted = torch.lerp(brightness * _NATURAL, pixels, own_tint).lerp(brightness, grey)
    return Change.none(HEAD).then(gain, gain * (tinted - pixels) * mask + 0.25 * FLARE * (gain - 1))
