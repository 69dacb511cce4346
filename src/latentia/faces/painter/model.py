"""What a painter has learnt: how codes and appearance vary together, and some sharp examples."""

from dataclasses import dataclass

from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.painter.appearance import MOUTH, SKIN, WEIGHTS, Appearance


@dataclass(frozen=True)
class Painter:
    """A model stores these tensors by name. Appearances are flattened.

    Attributes:
        reference: The landmarks of the face that all skin maps are warped to.
        average, deviation: Those of the training faces' appearance.
        components: Its principal components once standardised, (K, D), each one deviation long.
        regression: From an offset of the latent to the change along each component.
        mouths: Close-ups in `MOUTH`, in bytes, and `lips` their landmarks there.
        mouth_faces: For each, its face's skin colour, yaw and sharpness.
        wrinkles, beards: Skin textures in `SKIN`, in signed bytes.
    """

    reference: Tensor
    average: Tensor
    deviation: Tensor
    components: Tensor
    regression: Tensor
    mouths: Tensor
    lips: Tensor
    mouth_faces: Tensor
    wrinkles: Tensor
    beards: Tensor

    def __post_init__(self) -> None:
        size, count = len(WEIGHTS), len(self.mouths)
        shapes = (
            (self.reference, (landmarks.COUNT, 2)),
            (self.average, (size,)),
            (self.deviation, (size,)),
            (self.components, (self.regression.shape[1], size)),
            (self.mouths, (max(count, 1), 3, *MOUTH.shape)),
            (self.lips, (count, 40, 2)),
            (self.mouth_faces, (count, 5)),
            *((x, (max(len(x), 1), *SKIN.shape)) for x in (self.wrinkles, self.beards)),
        )
        if any(tensor.shape != shape for tensor, shape in shapes):
            raise ValueError("a painter's tensor has the wrong shape")

    @property
    def usual(self) -> Appearance:
        return Appearance.unflat(self.average)
