"""StyleRes (Pehlivan et al., 2023)."""

import torch
from torch import Tensor, nn

from latentia.config.networks import ModelConfig
from latentia.core import Code
from latentia.models.inverters.base import Inverter
from latentia.networks.encoders import RowEncoder
from latentia.networks.layers import stretch
from latentia.networks.styleres import DetailReader, Gates
from latentia.networks.synthesis import Draft


class StyleRes(Inverter):
    """An e4e whose detail is a map of what its features have and the generator's lack.

    Decoding fits that map to the features of whatever latent it is given, and adds it through a
    gate.
    """

    encoder: RowEncoder

    def __init__(self, config: ModelConfig) -> None:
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

    def look(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The latent, and the encoder's features at a quarter of its input's size."""
        maps = self.encoder.backbone(self.cropped(self.seen(images)))
        bar = (maps[1].shape[-1] - maps[1].shape[-2]) // 2
        return self.start + self.encoder.from_maps(maps), nn.functional.pad(
            maps[1], (0, 0, bar, bar)
        )

    def read(self, images: Tensor) -> Code:
        latent, features = self.look(images)
        if self.stages == 1:
            return Code(latent)
        return Code(latent, {"map": self.missed(features, self.draft(latent))})

    def missed(self, features: Tensor, draft: Draft) -> Tensor:
        """The detail, from the encoder's features and the unedited latent's."""
        return self.reader(torch.cat((stretch(features, [self.side] * 2), draft.features), 1))

    def added(self, draft: Draft, detail: Tensor) -> Tensor:
        delta, gate = self.gates(draft.features, detail)
        return delta * gate

    def draw(self, code: Code) -> Tensor:
        draft = self.draft(code.latent)
        return self.generator.synthesis.finish(draft, self.added(draft, code.detail["map"]))
