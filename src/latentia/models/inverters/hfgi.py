"""HFGI, high-fidelity GAN inversion (Wang et al., 2022)."""

import torch
from torch import Tensor, nn

from latentia.config.networks import ModelConfig
from latentia.core import Code
from latentia.models.inverters.base import Inverter
from latentia.networks.encoders import RowEncoder
from latentia.networks.hfgi import Consultation, ResidualAligner
from latentia.networks.layers import stretch
from latentia.networks.synthesis import Draft


class Hfgi(Inverter):
    """An e4e whose detail is the residual: the image less the picture of its latent.

    Decoding aligns the residual with the picture of whatever latent it is given, and turns it into
    a scale and a shift of one layer.
    """

    def __init__(self, config: ModelConfig) -> None:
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

    def look(self, images: Tensor) -> Tensor:
        return self.start + self.encoder(self.cropped(self.seen(images)))

    def read(self, images: Tensor) -> Code:
        latent = self.look(images)
        if self.stages == 1:
            return Code(latent)
        return Code(latent, {"residual": self.seen(images) - self.sketch(self.draft(latent))})

    def sketch(self, draft: Draft) -> Tensor:
        """The picture of the latent alone, clipped and at the residual's size."""
        made = self.generator.synthesis.finish(draft).clamp(-1, 1)
        return stretch(made, [self.shape.input_size] * 2)

    def aligned(self, residual: Tensor, sketch: Tensor) -> Tensor:
        return self.aligner(torch.cat((residual, sketch), 1))

    def consult(self, draft: Draft, aligned: Tensor) -> Tensor:
        scale, shift = self.consultation(aligned)
        return self.generator.synthesis.finish(draft, draft.features * scale + shift)

    def draw(self, code: Code) -> Tensor:
        draft = self.draft(code.latent)
        return self.consult(draft, self.aligned(code.detail["residual"], self.sketch(draft)))
