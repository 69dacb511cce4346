"""Deciding how far each part of a face changes, so that it stays among real faces."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.painter import mouth
from latentia.faces.painter.appearance import ROUGHNESS, TONE, Appearance, bare_skin
from latentia.faces.painter.effect import Effect, effect_of, limited
from latentia.faces.painter.folds import shading
from latentia.faces.painter.model import Painter
from latentia.faces.parsing import Maturity
from latentia.networks.filters import blur, luma, masked_blur, ramp, resized

# No edit takes a face further from the average one than this many deviations.
_LIMIT = 2.0


def _zeros(*shape: int) -> Tensor:
    return field(default_factory=lambda: torch.zeros(shape))


@dataclass
class Plan:
    """Changes that add up over an edit's directions. The maps are shape-free.

    Attributes:
        points, gaps: How the landmarks move, and how much further the lips part.
        tone, hair: What is added to the logarithm of the colours of skin and hair.
        smoothing, flattening: How much of the skin's own texture goes, and of its folds.
        shading: What takes the place of those folds.
        stubble, wrinkles: How much of an example's texture is added.
        grey: How far the hair loses its colour.
        expression: Up to 1 for a mouth that opens into a smile, and down to -1 for one that closes.
        glasses: Up to 1 puts them on, and down to -1 takes them off.
        keeps_mouth: The mouth is only warped, and never drawn anew.
    """

    points: Tensor = _zeros(landmarks.COUNT, 2)
    gaps: Tensor = _zeros(9)
    tone: Tensor = _zeros(3, *TONE.shape)
    shading: Tensor = _zeros(3, *TONE.shape)
    smoothing: Tensor = _zeros(1, *ROUGHNESS.shape)
    flattening: Tensor = _zeros(1, *ROUGHNESS.shape)
    stubble: Tensor = _zeros(1, *ROUGHNESS.shape)
    hair: Tensor = _zeros(3, 1, 1)
    wrinkles: float = 0.0
    grey: float = 0.0
    expression: float = 0.0
    glasses: float = 0.0
    keeps_mouth: bool = False


class Planner:
    def __init__(self, painter: Painter, own: Appearance, maturity: Maturity) -> None:
        self.painter, self.own, self._maturity = painter, own, maturity
        skin = bare_skin(painter.reference, TONE) * ramp(TONE.grid()[..., 1], -0.3, -0.1)
        self._skin, self._coarse_skin = skin, resized(skin, ROUGHNESS.shape) > 0.8

    def add(self, plan: Plan, offset: Tensor) -> bool:
        """Add a step along one direction, unless it is about something that no painter draws."""
        effect = effect_of(self.painter, offset, self.own)
        subject = effect and effect.subject(self._skin, self._coarse_skin)
        if not effect or subject == "other":
            return False
        # Age roughens the whole face, where a smile or a beard roughens a part.
        low, high = effect.unit.roughness[self._coarse_skin].quantile(torch.tensor([0.3, 0.7]))
        ages = low > 0.05 or high < -0.05
        if subject == "glasses":
            # They are on or off, and the face itself shows which.
            plan.glasses += float(effect.unit.glasses) * effect.distance
        elif subject == "hair":
            plan.hair += limited(1.2 * effect.distance, 2.4 - effect.position) * effect.unit.hair
        elif subject == "texture" and not (ages and effect.size.points.max() > 0.5):
            self._beard(plan, effect)
        elif mouth.gaps(effect.unit.points).abs().max() > 0.015:
            self._expression(plan, effect)
        else:
            self._reshape(plan, effect)
            if ages:
                self._age(plan, effect, older=bool(low > 0))
        return True

    def _shifts(self, effect: Effect) -> Tensor:
        reference = self.painter.reference
        shifts = _on_still_skull(reference, effect.unit.points)
        return shifts * _proportions(self.own.points, reference)

    @property
    def _turned(self) -> float:
        """From 0 to 1. A flat picture stands less warping of a head that is turned far."""
        return float(ramp(landmarks.yaw(self.own.points).abs(), 0.45, 1.05))

    def _reshape(self, plan: Plan, effect: Effect) -> None:
        points, shifts = self.own.points, self._shifts(effect)
        taken = limited(effect.distance, _LIMIT - effect.position)
        # Neighbours that move far must move together, or the outline kinks.
        reach = (1.1 * taken * shifts.norm(dim=1).max()).clamp(1e-3, 0.15)
        shifts = (torch.cdist(points, points) / reach).square().neg().softmax(1) @ shifts
        spare = max(0.36 - 0.35 * _strain(points, plan.points), 0.1) * (1 - 0.6 * self._turned)
        plan.points += limited(taken, spare / _strain(points, shifts)) * shifts

    def _expression(self, plan: Plan, effect: Effect) -> None:
        unit, shifts, parting = effect.unit, self._shifts(effect), mouth.gaps(effect.unit.points)
        opens = bool(parting.mean() > 0)
        # Most training faces smile, so a straight face is further from the average than a grin.
        gain, room = 1.4, 1.5 - effect.position
        if not opens:
            # A smile leaves its cheeks behind, so it needs to go further, but not until they glow.
            further = 0.85 * max(1 - effect.position, 0)
            gain, room = 2.2, min(1.55 + further - effect.position, 3.3)
        taken = limited(gain * effect.distance, room) * (1 - 0.2 * self._turned)
        shifts[landmarks.NOSTRILS, 0] *= 0.6
        if not opens:
            # A mouth narrower than a straight one pouts.
            old, new = (
                mouth.width((self.own.points + n * shifts)[landmarks.LIPS]) for n in (0, taken)
            )
            least = (
                0.86
                * mouth.width(self.painter.usual.points[landmarks.LIPS])
                * (1 - 0.2 * self._turned)
            )
            shifts[:, 0] *= ((old - least) / (old - new + 1e-6)).clamp(0.1, 1)
        plan.points += taken * shifts

        # The mouth ends about as open and as curved as that of others who go as far.
        usual = self.painter.usual.points + (effect.position + taken) * unit.points
        pull, after = 0.85 * min(taken / 1.5, 1), self.own.points + taken * shifts
        wanted = torch.lerp(taken * parting, mouth.gaps(usual) - mouth.gaps(self.own.points), pull)
        # A baby smiles with the mouth that it has, since every stored smile has teeth.
        plan.keeps_mouth |= opens and self._maturity.baby
        plan.gaps += wanted if bool(wanted.mean() > 0) == opens and not plan.keeps_mouth else 0
        plan.points += 0.75 * pull * mouth.bent_like(after, usual)
        plan.expression += taken / 1.5 if opens else -taken / 1.5
        self._shade(plan, effect, taken * (1 - 0.4 * self._turned), opens)

    def _shade(self, plan: Plan, effect: Effect, taken: float, opens: bool) -> None:
        """The face's own folds give way to the shading of the average face that smiles, or not."""
        unit, tone = effect.unit, self.painter.usual.tone
        skin, folds = self._skin, shading(unit.tone, self._skin)
        creased = ramp(blur(unit.roughness if opens else -unit.roughness, 1.0), 0.02, 0.09)
        spokes = ROUGHNESS.grid() - self.painter.reference[landmarks.LIPS].mean(0)
        around = 1 - ramp((spokes / torch.tensor([0.45, 0.27])).norm(dim=2), 0.7, 1.1)
        plan.shading = shading(tone, skin) + (1.3 if opens else 1.6) * folds
        plan.flattening += min(0.5 * taken, 1) * (0.45 if opens else 1) * creased.maximum(around)
        cheeks = unit.tone - masked_blur(unit.tone, skin, 12.0) - folds
        plan.tone += taken * cheeks * ramp(TONE.grid()[..., 1], -0.1, 0.1)
        if opens:
            # An average blurs the folds, so their valleys are deepened.
            near = resized(ramp(blur(effect.size.roughness, 1.0), 0.1, 0.4), TONE.shape)
            valleys = luma(masked_blur(unit.tone, skin, 1.5) - unit.tone).relu()
            valleys = valleys * resized(creased, TONE.shape) * skin
            deeper = 2 * valleys**2 / (valleys.max() + 1e-6)
            plan.tone += taken * (0.65 * near * folds - deeper)

    def _age(self, plan: Plan, effect: Effect, older: bool) -> None:
        amount = limited(effect.distance, 2.0) / 1.4
        if not older:
            plan.smoothing += 0.7 * amount
            return
        # A child grows up before it grows old. The probe assumes even odds, but most are adults.
        adult = float(ramp(torch.tensor(self._maturity.adult), 0.15, 0.5))
        old = float(ramp(torch.tensor(max(effect.position, -1.2) + effect.distance), -1.0, 0.8))
        plan.wrinkles += amount * (0.15 + 0.55 * adult * (1 + old)) * (1 - 0.5 * self._turned)
        plan.grey += 0.85 * amount * adult**2 * old

    def _beard(self, plan: Plan, effect: Effect) -> None:
        unit, size = effect.unit, effect.size.roughness
        region = ramp(size / size[self._coarse_skin].max(), 0.3, 0.75)
        region = region * ramp(ROUGHNESS.grid()[..., 1], 0.0, 0.15)
        if (unit.roughness * region).sum() > 0:
            plan.stubble += 0.5 * limited(1.4 * effect.distance, 2.6 - effect.position) * region
            return
        # The average face has next to no beard, and shaving leaves no face lighter than that one.
        taken = limited(1.4 * effect.distance, -effect.position)
        darker = luma(blur(self.painter.usual.tone - self.own.tone, 1.5)).relu()
        plan.tone += min(0.25 * taken, 0.5) * darker * resized(region, TONE.shape)
        plan.smoothing += 0.15 * taken * region


def _strain(points: Tensor, shifts: Tensor) -> float:
    """How far these shifts stretch or squeeze the parts of a face that they distort most."""
    points, shifts = map(landmarks.without_inner_lips, (points, shifts))
    ratios = torch.pdist(shifts) / (torch.pdist(points) + 0.05)
    return float(ratios.topk(10).values.mean()) + 1e-6


def _proportions(points: Tensor, reference: Tensor) -> Tensor:
    """How much wider and taller than the reference's a face is, around each of its landmarks."""

    def extents(x: Tensor) -> Tensor:
        middle = (x[landmarks.PHILTRUM] + x[landmarks.NOSE_BRIDGE]) / 2
        left, right = (x[landmarks.LEFT_JAW, 0], x[landmarks.RIGHT_JAW, 0])
        across = torch.lerp(middle[0] - left, right - middle[0], ramp(reference[:, 0], -0.1, 0.1))
        down = x[landmarks.CHIN, 1] - x[landmarks.NOSE_BRIDGE, 1]
        return torch.stack((across, down.expand_as(across)), 1)

    return (extents(points) / extents(reference)).clamp(0.25, 1.1)


def _on_still_skull(points: Tensor, shifts: Tensor) -> Tensor:
    """Alignment holds the eyes and mouth in place, but in a photo it is the head that stays."""
    z, moves = (torch.view_as_complex(x.clone()) for x in (points, shifts))
    terms = torch.stack((z, torch.ones_like(z)), 1)
    similarity = torch.linalg.pinv(terms[landmarks.SKULL]) @ moves[landmarks.SKULL]
    return torch.view_as_real(moves - terms @ similarity)
