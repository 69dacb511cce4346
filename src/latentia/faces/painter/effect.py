"""What a step along one direction means for one face.

Many things go with a direction in the training faces: people who smile also wear other clothes, and
are lit otherwise. So an effect is about the one part of the appearance that it changes most.
"""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from latentia.faces.painter.appearance import WEIGHTS, Appearance
from latentia.faces.painter.model import Painter

Subject = Literal["shape", "texture", "hair", "glasses", "other"]


@dataclass(frozen=True)
class Effect:
    """Places and distances are in standard deviations of the training faces.

    Attributes:
        position: How far along the direction the face is already, from the average face.
        distance: How far the step would take it.
        unit: The change of appearance over a distance of 1.
        size: That change's magnitude, in deviations of each value.
    """

    position: float
    distance: float
    unit: Appearance
    size: Appearance

    def subject(self, skin: Tensor, coarse_skin: Tensor) -> Subject:
        """The masks, of the tone's and the roughness's shapes, leave edges and features out."""
        size = self.size
        sizes: dict[Subject, float] = {
            "shape": float(size.points.max()),
            "texture": 1.15 * float(size.roughness[coarse_skin].max()),
            "hair": float(size.hair.max()),
            "glasses": 1.3 * float(size.glasses),
            "other": max(0.9 * float(size.scene.max()), 0.7 * float((size.tone * skin).max())),
        }
        return max(sizes, key=lambda subject: sizes[subject])


def effect_of(painter: Painter, offset: Tensor, own: Appearance) -> Effect | None:
    """None if faces do not vary along `offset`."""
    change = offset.flatten() @ painter.regression @ painter.components
    # The values that change most, such as the lips' for a smile, tell where a face is.
    weights = WEIGHTS * (change / change.abs().max()) ** 3
    weights = weights / (painter.components @ weights).norm()
    if not (distance := float(change @ weights)) > 0:
        return None
    standard = ((own.flat() - painter.average) / painter.deviation).clamp(-3, 3)
    unit, size = map(
        Appearance.unflat, (change / distance * painter.deviation, change.abs() / distance)
    )
    return Effect(float(standard @ weights), distance, unit, size)


def limited(distance: float, room: float) -> float:
    """How much of a step is taken: nearly all at first, and ever less as `room` runs out."""
    return distance / (1 + (distance / max(room, 0.2)) ** 4) ** 0.25
