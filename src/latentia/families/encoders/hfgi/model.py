"""HFGI as a codec."""

import torch
from torch import Tensor, nn

from latentia.core.codec import Code
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.hfgi.config import HfgiConfig
from latentia.families.encoders.hfgi.networks import Consultation, ResidualAligner
from latentia.families.encoders.model import FeatureInverter
from latentia.families.encoders.networks import RowEncoder
from latentia.families.stylegan2.synthesis import PartialSynthesis
from latentia.networks.layers import stretch


class Hfgi(FeatureInverter):
    """An e4e whose detail is the residual: the image less the picture of its latent.

    Decoding aligns the residual with the picture of whatever latent it is given, and turns it into
    a scale and a shift of one layer.
    """

    shape: HfgiConfig

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator)
        self.aligner = ResidualAligner(self.shape)
        self.consultation = Consultation(self.shape, config.generator)

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        side = self.shape.input_size
        return {"residual": (3, side, side)} if self.stages > 1 else {}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"aligner": self.aligner, "consultation": self.consultation}

    def predict(self, images: Tensor) -> Tensor:
        return self.start + self.encoder(self.cropped(self.resized(images)))

    def encode_square(self, images: Tensor) -> Code:
        latent = self.predict(images)
        if self.stages == 1:
            return Code(latent)
        return Code(
            latent, {"residual": self.resized(images) - self.latent_image(self.features(latent))}
        )

    def latent_image(self, partial: PartialSynthesis) -> Tensor:
        """The picture of the latent alone, clipped and at the residual's size."""
        made = self.generator.synthesis.finish(partial).clamp(-1, 1)
        return stretch(made, [self.shape.input_size] * 2)

    def aligned(self, residual: Tensor, plain: Tensor) -> Tensor:
        return self.aligner(torch.cat((residual, plain), 1))

    def consult(self, partial: PartialSynthesis, aligned: Tensor) -> Tensor:
        scale, shift = self.consultation(aligned)
        return self.generator.synthesis.finish(partial, partial.features * scale + shift)

    def synthesize_square(self, code: Code) -> Tensor:
        partial = self.features(code.latent)
        return self.consult(
            partial, self.aligned(code.detail["residual"], self.latent_image(partial))
        )
