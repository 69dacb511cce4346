"""Changing the skin's tone, smoothing it, and giving it an example's wrinkles or beard."""

from functools import cached_property

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.landmarks import without_inner_lips
from latentia.faces.painter.appearance import (
    FLARE,
    SKIN,
    TEXTURE_LEVELS,
    TONE,
    bare_skin,
    relit,
    texture,
)
from latentia.faces.painter.folds import folds, shading
from latentia.faces.painter.model import Painter
from latentia.faces.painter.plan import Plan
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.paste import Change
from latentia.faces.spline import warped_grid
from latentia.networks.filters import blur, luma, ramp, resized

# A crease darkens red least.
_CREASE = torch.tensor([0.88, 1.04, 1.1])[:, None, None]


class Skin:
    """One face's skin, and its correspondence with the reference face's."""

    def __init__(self, painter: Painter, face: ParsedFace) -> None:
        knots, goals = map(without_inner_lips, (face.points, painter.reference))
        self.painter, self.face = painter, face
        self.places = warped_grid(FACE, knots, goals)
        self.mask = bare_skin(face.points, FACE) * face.visible * (1 - face.frames)
        softness = face.blur_to_match()
        self.wrinkles, self.beard = (
            blur(examples[face.choice(len(examples)), None] / TEXTURE_LEVELS, softness)
            for examples in (painter.wrinkles, painter.beards)
        )

    @cached_property
    def _texture(self) -> Tensor:
        """What smoothing takes away. Each channel has its own, redness included."""
        fine = texture(self.face.pixels, self.mask)
        # Some grain stays, or smoothed skin would look like plastic.
        limit = 2.5 * self.face.grain / float(luma(self.face.skin_colour) + FLARE)
        return fine - 0.8 * (fine - blur(fine, 1.2)).clamp(-limit, limit)

    @cached_property
    def _folds(self) -> tuple[Tensor, Tensor]:
        return folds(self.face.pixels, self.face.points, self.mask)

    def _shaded(self, found: tuple[Tensor, Tensor], usual: Tensor) -> Tensor:
        """What replaces folds by a shape-free map's shading, as a logarithm."""
        own, bare = found
        return self.face.contrast * SKIN.sample(usual, self.places, "bicubic") * bare - own

    def without_traces(self, bare: Change) -> Change:
        """The removal of glasses, and of the faint lines that their shadows and lenses leave."""
        face, painter = self.face, self.painter
        skin = bare_skin(face.points, FACE) * face.visible.maximum(face.frames)
        found = folds(bare.of(face.pixels).clamp(0, 1), face.points, skin)
        usual = shading(painter.usual.tone, bare_skin(painter.reference, TONE))
        below = ramp(FACE.grid()[..., 1] - face.points[landmarks.EYES, 1].mean(), -0.06, 0.02)
        near = ramp(blur(face.frames, 8.0), 0.02, 0.1) * below
        return relit(bare, 0.9 * near * self._shaded(found, usual))

    def gain(self, plan: Plan) -> Tensor:
        """The logarithm of what each pixel of `FACE` is multiplied by."""
        gain = SKIN.sample(plan.tone, self.places) * self.mask
        flattening = SKIN.sample(plan.flattening.clamp_max(1), self.places)
        if plan.flattening.any():
            gain = gain + flattening * self._shaded(self._folds, plan.shading)
        if plan.smoothing.any():
            smoothing = SKIN.sample(plan.smoothing.clamp_max(0.85), self.places)
            gain = gain - smoothing * (1 - flattening) * self._texture
        if plan.wrinkles:
            lines = SKIN.sample(self.wrinkles - 0.4 * self.wrinkles.relu(), self.places, "bicubic")
            # The face's own creases deepen too.
            own = blur(self._texture, 1.5).clamp(-0.2, 0.03)
            lines = self.face.contrast**0.5 * lines * self.mask * _CREASE + 0.5 * own
            gain = gain + min(plan.wrinkles, 1.25) * lines
        if plan.stubble.any():
            gain = gain + self._beard(plan.stubble.clamp_max(1.2))
        return gain

    def _beard(self, density: Tensor) -> Tensor:
        # A texture is lighter as often as it is darker, but hairs only darken.
        hairs = (
            1.2 * self.beard - 2.6 * blur(self.beard**2, 4.0).sqrt().clamp_max(0.22)
        ).clamp_max(0)
        # The examples end inside their outline, and a beard goes up to it.
        spokes = self.places - torch.tensor([0, 0.45])
        places = self.places - 0.1 * spokes * ramp(spokes.norm(dim=2, keepdim=True), 0.2, 0.45)
        hairs = SKIN.sample(resized(density, SKIN.shape) * hairs, places, "bicubic")
        skin = bare_skin(self.face.points, FACE, inset=0.6) * ramp(
            self.face.masks(FACE)[:1], 0.05, 0.4
        )
        return hairs * skin
