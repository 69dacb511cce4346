"""StyleRes as a codec."""

import torch
from torch import Tensor, nn

from latentia.core.codec import Code
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.model import FeatureInverter
from latentia.families.encoders.networks import RowEncoder
from latentia.families.encoders.styleres.config import StyleResConfig
from latentia.families.encoders.styleres.networks import DetailReader, Gates
from latentia.families.stylegan2.synthesis import PartialSynthesis
from latentia.networks.layers import stretch


class StyleRes(FeatureInverter):
    """An e4e whose detail is a map of what its features have and the generator's lack.

    Decoding fits that map to the features of whatever latent it is given, and adds it through a
    gate.
    """

    shape: StyleResConfig
    encoder: RowEncoder

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator)
        width, self.side = config.generator.layer_shape(self.shape.feature_layer)
        self.reader = DetailReader(self.shape, self.shape.widths[1] + width)
        self.gates = Gates(self.shape, width)

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"map": (self.shape.detail_width, self.side, self.side)} if self.stages > 1 else {}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"gates": self.gates}

    def predict(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The latent, and the encoder's features at a quarter of its input's size."""
        maps = self.encoder.backbone(self.cropped(self.resized(images)))
        bar = (maps[1].shape[-1] - maps[1].shape[-2]) // 2
        return self.start + self.encoder.from_maps(maps), nn.functional.pad(
            maps[1], (0, 0, bar, bar)
        )

    def encode_square(self, images: Tensor) -> Code:
        latent, features = self.predict(images)
        if self.stages == 1:
            return Code(latent)
        return Code(latent, {"map": self.extract_detail(features, self.features(latent))})

    def extract_detail(self, features: Tensor, partial: PartialSynthesis) -> Tensor:
        """The detail, from the encoder's features and the unedited latent's."""
        return self.reader(torch.cat((stretch(features, [self.side] * 2), partial.features), 1))

    def added(self, partial: PartialSynthesis, detail: Tensor) -> Tensor:
        delta, gate = self.gates(partial.features, detail)
        return delta * gate

    def synthesize_square(self, code: Code) -> Tensor:
        partial = self.features(code.latent)
        return self.generator.synthesis.finish(partial, self.added(partial, code.detail["map"]))
