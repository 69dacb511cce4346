"""A face's appearance as numbers that can be compared between faces.

Maps of the skin are shape-free, as in active appearance models (Cootes et al., 1998): each face is
warped so that its landmarks lie on those of a reference face.
"""

from dataclasses import dataclass, fields
from math import prod
from typing import Self

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.landmarks import without_inner_lips
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.paste import Change
from latentia.faces.spline import warped_grid
from latentia.faces.window import Window
from latentia.networks.filters import blur, luma, masked_blur, masked_mean, ramp, resized

SKIN = Window(0.0, 0.125, 1.25, 320, 384)
MOUTH = Window(0.0, 0.0, 0.6875, 176, 112)
TONE, ROUGHNESS = SKIN.resized(80), SKIN.resized(40)
# Added before a logarithm, so that noise in the shadows does not dominate.
FLARE = 0.06
# What is finer than a blur of this many pixels is texture: pores, hairs, wrinkles and creases.
TEXTURE_SIGMA = 6.0
# Stored textures are signed bytes, with this many levels to a unit.
TEXTURE_LEVELS = 200


@dataclass(frozen=True)
class Appearance:
    """One face, or the difference that an edit makes.

    Attributes:
        points: The landmarks.
        tone: The logarithm of the skin's colour, relative to its own average.
        roughness: The logarithm of its texture's local contrast.
        hair: The logarithm of the hair's colour.
        glasses: 1 if they are worn.
        scene: A thumbnail, which shows what else changes: hats, the light or the background.
    """

    points: Tensor
    tone: Tensor
    roughness: Tensor
    hair: Tensor
    glasses: Tensor
    scene: Tensor

    def flat(self) -> Tensor:
        return torch.cat([getattr(self, field.name).flatten() for field in fields(self)])

    @classmethod
    def unflat(cls, values: Tensor) -> Self:
        parts = values.split([prod(shape) for shape in _SHAPES])
        return cls(*(part.view(shape) for part, shape in zip(parts, _SHAPES, strict=True)))


_SHAPES = (landmarks.COUNT, 2), (3, *TONE.shape), (1, *ROUGHNESS.shape), (3, 1, 1), (1,), (3, 8, 7)
# In sums of squares these give each part an equal say, however many values it has.
WEIGHTS = torch.cat([torch.full((prod(shape),), 1 / prod(shape)) for shape in _SHAPES])


def relit(change: Change, logarithm: Tensor) -> Change:
    """`change`, and then this added to the logarithm of each pixel's colour."""
    gain = logarithm.exp()
    return change.then(gain, FLARE * (gain - 1))


def _grown(points: Tensor, across: float, down: float) -> Tensor:
    """A contour, pushed outwards."""
    spokes = points - points.mean(0)
    return points + spokes / spokes.abs().amax(0).clamp_min(1e-4) * torch.tensor([across, down])


def bare_skin(points: Tensor, window: Window, inset: float = 0.97) -> Tensor:
    """The mask of a face less its eyes, brows, nostrils and lips."""
    coarse = window.resized(round(window.span * 128))
    holes = [
        _grown(points[landmarks.OUTER_LIPS], 0.008, 0.008),
        _grown(points[landmarks.UNDER_THE_NOSE], 0.02, 0.012),
        *(_grown(points[eye], 0.015, 0.018) for eye in landmarks.EYES_AND_BROWS),
    ]
    inside = ramp(blur(coarse.polygon(points[landmarks.OUTLINE]), 2.0), inset - 0.47, inset)
    covered = torch.stack([coarse.polygon(hole) for hole in holes]).amax(0)
    return resized(inside * (1 - ramp(blur(covered, 1.2), 0.03, 0.6)), window.shape)


def texture(pixels: Tensor, mask: Tensor, sigma: float = TEXTURE_SIGMA) -> Tensor:
    """Within the mask, the logarithm of each pixel's brightness over that around it."""
    brightness = (pixels + FLARE).log()
    return (brightness - masked_blur(brightness, mask, sigma)) * mask


def measure(face: ParsedFace, reference: Tensor) -> tuple[Appearance, Tensor]:
    """A face's appearance, and its texture in `SKIN`."""
    places = warped_grid(SKIN, without_inner_lips(reference), without_inner_lips(face.points))
    pixels = FACE.sample(face.pixels, places, "bicubic", "border").clamp(0, 1)
    visible = FACE.sample(face.visible, places)
    skin = bare_skin(reference, SKIN) * visible
    detail = texture(luma(pixels), skin)
    # The blur keeps a photo's grain from counting.
    squares, weights = (resized(x, ROUGHNESS.shape) for x in (blur(detail, 1.0) ** 2, skin))
    contrast = masked_blur(squares, weights, 1.0).sqrt()
    tone, shown = resized((pixels + FLARE).log(), TONE.shape), resized(visible, TONE.shape)
    tone = torch.lerp(masked_blur(tone, shown, 4.0), tone, shown)
    # A beard would darken an average over the whole face.
    tone = tone - masked_mean(tone, resized(skin, TONE.shape) * (TONE.grid()[..., 1] < 0.2))
    hair, glasses = (face.hair_colour + FLARE).log(), torch.tensor([float(bool(face.glasses))])
    scene = resized(face.pixels, _SHAPES[-1][1:])
    return Appearance(face.points, tone, (contrast + 0.005).log(), hair, glasses, scene), detail
