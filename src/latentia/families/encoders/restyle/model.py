"""ReStyle as a codec."""

from collections.abc import Iterator

from torch import Tensor

from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.model import Iterative
from latentia.families.encoders.networks import RowEncoder
from latentia.families.encoders.restyle.config import ReStyleConfig


class ReStyle(Iterative):
    """One encoder, run again and again from the average picture."""

    shape: ReStyleConfig

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator, channels=6, flat=True)

    def passes(self, images: Tensor) -> Iterator[Tensor]:
        latent = self.start[None]
        for _ in range(self.shape.passes):
            latent = self.improved(images, latent, self.generator.synthesis(latent))
            yield latent

    def improved(self, images: Tensor, latent: Tensor, made: Tensor) -> Tensor:
        """One pass from `latent`, whose picture is `made`. One of them may serve the batch."""
        made = self.resized(made).expand(len(images), -1, -1, -1)
        return latent + self.encoder(self.paired_with(images, made))
