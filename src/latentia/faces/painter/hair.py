"""Changing the hair's colour, and keeping every strand."""

from functools import cached_property

import torch
from torch import Tensor

from latentia.faces.painter.appearance import FLARE
from latentia.faces.parsing import HEAD, ParsedFace
from latentia.faces.paste import Change
from latentia.networks.filters import blur, luma, masked_mean, ramp, resized

# The colour of natural hair over its brightness, from brown to blond.
_NATURAL = torch.tensor([1.2, 0.96, 0.72])[:, None, None]
# Single hairs need the scale of a 512 px aligned square.
_FINE = HEAD.resized(704)
# A drawn hair follows the real ones for so many pixels each way.
_LENGTH = 15


def _along(grey: Tensor) -> Tensor:
    """The direction in which a picture changes least, (H, W, 2), from its structure tensor."""
    dy, dx = torch.gradient(blur(grey, 0.8), dim=(1, 2))
    squares = resized(torch.cat((dx**2 - dy**2, 2 * dx * dy)), [n // 4 for n in grey.shape[1:]])
    # Where nothing shows, hair hangs down.
    across, slant = blur(squares, 2.0) + 0.5 * blur(squares, 8.0)
    angle = resized(torch.stack((across + 1e-6, slant)), grey.shape[1:])
    angle = torch.atan2(angle[1], angle[0]) / 2
    return torch.stack((-angle.sin(), angle.cos()), -1)


def _standardised(x: Tensor) -> Tensor:
    return x / (blur(x**2, 8.0) + 1e-5).sqrt()


class Hair:
    """One face's hair, ready to be recoloured as often as wanted."""

    def __init__(self, face: ParsedFace) -> None:
        self.face, self.pixels = face, face.seen_in(HEAD)
        colour, skin = masked_mean(self.pixels, face.hair**4), face.skin_colour
        self.brightness = float(luma(colour)) + FLARE
        # At the hairline, skin shows between the hairs, and keeps its colour.
        towards = luma(blur(self.pixels, 0.8) - colour) / luma(skin - colour).clamp_min(0.02)
        apart = ramp(luma(skin - colour) / (luma(skin) + FLARE), 0.15, 0.45)
        near = ramp(blur(face.masks(HEAD)[:1], 9.0), 0.01, 0.15)
        edge = 1 - ramp(blur(face.hair, 4.0), 0.75, 0.98)
        showing = ramp(towards, 0.05, 0.7) * apart * near * edge
        self.mask = blur(face.hair, 1.0) * (1 - showing) * HEAD.vignette(0.25)
        # In this light, blond hair is no brighter than skin. White hair outshines dark skin.
        self.lightest = max(self.brightness, 0.85 * float(luma(skin)))
        self.white = max(self.lightest, 0.9 * float(luma(skin)) ** 0.5)

    def recoloured(self, shift: Tensor, grey: float) -> Change:
        """Move the logarithm of its brightness as `shift` does, then move it towards grey."""
        pixels, mask, old, most = self.pixels, self.mask, self.brightness, self.lightest
        brightness, grey = luma(pixels), min(grey, 0.8)
        dyed = min(old * float((luma(shift) - 0.35 * luma(shift).clamp_max(0)).exp()), most)
        level = torch.tensor(dyed + grey * max(min(most, 2 * dyed) - dyed, 0)).div(old).log()
        relative = (blur(brightness, 1.0) + FLARE) / old
        # Highlights gain less than the rest, and bright things behind the strands stay as they are.
        share = (1.35 - 0.35 * relative).clamp(0, 1) if level > 0 else torch.ones(())
        share = share * mask * (1 - (1 - mask) * ramp(relative, 1.2, 2.2))
        # Nothing is lit beyond the skin, or the hairline would glow.
        gain = (
            (level * share).exp().minimum((1.2 * most / (old * blur(relative, 4.0))).clamp_min(1))
        )
        own_tint = (1 - luma(shift).abs()).clamp_min(0.45)
        tinted = torch.lerp(brightness * _NATURAL, pixels, own_tint).lerp(brightness, grey)
        bias = gain * (tinted - pixels) * mask + 0.25 * FLARE * (gain - 1)
        if not grey:
            return Change.none(HEAD).then(gain, bias)
        # Dark hair goes grey by single white hairs, which no change of tone can give it.
        (opacity, white), dark = self._strands, 1 - ramp(torch.tensor(old / self.white), 0.35, 0.8)
        toned = Change.none(_FINE).then(resized(gain, _FINE.shape), resized(bias, _FINE.shape))
        return toned.under(white, grey * dark * opacity)

    @cached_property
    def _strands(self) -> tuple[Tensor, Tensor]:
        """The opacity and brightness of white hairs: noise, smeared along the real ones."""
        grey = (luma(self.face.seen_in(_FINE)) + FLARE).log()
        noise = torch.randn(1, *_FINE.shape, generator=torch.Generator().manual_seed(0))
        noise, places, step = blur(noise, 0.45), _FINE.grid(), _along(grey) * _FINE.pixel
        reach = range(-_LENGTH, _LENGTH + 1, 2)
        smeared = torch.stack([_FINE.sample(noise, places + n * step) for n in reach]).sum(0)
        own = _standardised(blur(grey, 0.6) - blur(grey, 2.5))
        strands = ramp(0.85 * _standardised(smeared) + 0.45 * own, -0.6, 2.2)
        shade = ((blur(grey, 4.0).exp() / self.brightness) ** 0.7).clamp_max(1.2)
        mask = HEAD.sample(ramp(blur(self.mask, 1.5), 0.5, 1), places)
        return blur(strands, self.face.blur_to_match()) * mask, self.white * shade
