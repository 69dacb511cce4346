"""From steps of the latent to a change of the photo."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from latentia.core.errors import CannotEdit
from latentia.faces import landmarks
from latentia.faces.painter import glasses, mouth
from latentia.faces.painter.appearance import measure, relit
from latentia.faces.painter.hair import Hair
from latentia.faces.painter.model import Painter
from latentia.faces.painter.plan import Plan, Planner
from latentia.faces.painter.retouch import retouched
from latentia.faces.painter.skin import Skin
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.paste import Change
from latentia.faces.spline import displacement
from latentia.networks.filters import blur, ramp, resized

# The nose then nearly reaches the edge of the far cheek.
_PROFILE = 0.98


def _flow(before: Tensor, after: Tensor, redrawn: bool) -> Tensor:
    """The warp that moves the landmarks, and dies away just outside the face."""
    outline, coarse = before[landmarks.OUTLINE], FACE.resized(104)
    still = outline.mean(0) + (outline[::2] - outline.mean(0)) * 1.35
    if redrawn or mouth.opening(after[landmarks.LIPS]) < 0.02:
        before, after = map(landmarks.without_inner_lips, (before, after))
    knots, goals = (torch.cat((points, still)) for points in (after, before))
    reach = ramp(blur(coarse.polygon(outline), 5.0), 0.02, 0.4) * coarse.vignette(0.1)
    reach = reach * ramp(coarse.grid()[..., 1] - outline[0, 1], -0.03, 0.2)
    return displacement(FACE, knots, goals).permute(2, 0, 1) * resized(reach, FACE.shape)


class Canvas:
    """One face, ready to be painted as often as wanted."""

    def __init__(self, painter: Painter, face: ParsedFace) -> None:
        self.painter, self.face = painter, face
        self._planner = Planner(painter, measure(face, painter.reference)[0], face.maturity)

    @cached_property
    def _skin(self) -> Skin:
        return Skin(self.painter, self.face)

    @cached_property
    def _hair(self) -> Hair:
        return Hair(self.face)

    @cached_property
    def _bare(self) -> Change:
        return self._skin.without_traces(glasses.removal(self.face))

    def paint(
        self, steps: Sequence[Tensor], retouch: bool = True
    ) -> tuple[list[Change], list[Tensor]]:
        """The changes for steps along several directions, and the steps that it cannot draw.

        Args:
            retouch: False gives the pictures that the retoucher learns from.
        """
        plan, face = Plan(), self.face
        left = [step for step in steps if not self._planner.add(plan, step)]
        if len(left) < len(steps) and landmarks.yaw(face.points).abs() > _PROFILE:
            raise CannotEdit("it is in profile")
        if (plan.gaps.any() or plan.keeps_mouth or plan.stubble.any()) and not face.mouth_is_clear:
            raise CannotEdit("its mouth is covered or unclear")
        change, after = Change.none(FACE), face.points
        if plan.glasses < 0 and face.glasses:
            change = glasses.taken_off(self._bare, -plan.glasses)
        if plan.wrinkles or any(
            x.any() for x in (plan.tone, plan.flattening, plan.smoothing, plan.stubble)
        ):
            change = relit(change, self._skin.gain(plan))
        if plan.points.any():
            after = mouth.parted(after, after + plan.points, plan.gaps)
            redrawn = not plan.keeps_mouth and mouth.needs_redrawing(face.points, after)
            change = change.warped(_flow(face.points, after, redrawn))
            if redrawn:
                change = change.under(
                    *mouth.draw(self.painter, face, after, change.of(face.pixels))
                )
        if plan.expression and retouch:
            change = retouched(change, face, plan.expression)
        changes = [glasses.put_on(change, face, after, plan.glasses)]
        if plan.hair.any() or plan.grey:
            changes.insert(0, self._hair.recoloured(plan.hair, plan.grey))
        return changes, left
