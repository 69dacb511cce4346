"""HyperInverter as a codec."""

import torch
from torch import Tensor, nn

from latentia.core.codec import Code
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.hyperinverter.config import HyperInverterConfig
from latentia.families.encoders.hyperinverter.networks import (
    Appearance,
    Regressor,
    WEncoder,
    summariser,
)
from latentia.families.encoders.model import Inverter
from latentia.families.stylegan2.synthesis import Offsets
from latentia.networks.layers import resize, stretch


class HyperInverter(Inverter):
    """One vector for all rows, and an offset to every kernel of the generator for each image.

    The offsets are as large as the generator, so the detail holds the short vector that each is
    made from: those of the styled layers, then those of the RGB layers.
    """

    shape: HyperInverterConfig

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        shape, synthesis = self.shape, self.generator.synthesis
        self.encoder = WEncoder(shape, config.generator)
        self.appearance = Appearance(shape, config.generator.rows)
        self._changed = [*synthesis.layers, *synthesis.rgbs]
        # The appearance map that each of those layers is judged by.
        self._maps = [j + (j > 0) for j in range(len(synthesis.layers))]
        self._maps += [2 * level + 1 for level in range(len(synthesis.rgbs))]
        self.summarisers = nn.ModuleList(summariser(shape) for _ in self._changed)
        self.regressors = nn.ModuleList(
            Regressor(shape.detail_width, layer.get_parameter("weight").shape)
            for layer in self._changed
        )

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"kernels": (len(self._maps), self.shape.detail_width)} if self.stages > 1 else {}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"regressors": self.regressors}

    def resized(self, images: Tensor) -> Tensor:
        if images.shape[-1] > self.size:
            images = resize(images, self.size, 1)
        return stretch(images, [self.shape.input_size] * 2)

    def predict(self, images: Tensor) -> Tensor:
        return self.start + self.encoder(self.resized(images))

    def encode_square(self, images: Tensor) -> Code:
        latent = self.predict(images)
        if self.stages == 1:
            return Code(latent)
        return Code(
            latent, {"kernels": self.extract_detail(images, self.generator.synthesis(latent))}
        )

    def extract_detail(self, images: Tensor, made: Tensor) -> Tensor:
        """The detail, from the images and the pictures of their latents."""
        both = self.appearance(torch.cat((self.resized(made).to(images), self.resized(images))))
        pairs = [torch.cat(x.chunk(2), 1) for x in both]
        vectors = [net(pairs[row]) for net, row in zip(self.summarisers, self._maps, strict=True)]
        return torch.stack(vectors, 1)

    def offsets(self, detail: Tensor) -> Offsets:
        made = (net(vector) for net, vector in zip(self.regressors, detail.unbind(1), strict=True))
        return dict(zip(self._changed, made, strict=True))

    def synthesize_square(self, code: Code) -> Tensor:
        return self.generator.synthesis(code.latent, offsets=self.offsets(code.detail["kernels"]))
