"""A StyleGAN2 generator with an encoder for it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.config.networks import ModelConfig
from latentia.core import Code, Codec
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.encoders import E4eEncoder, FseEncoder, Subspace


def resize(images: Tensor, side: int) -> Tensor:
    """Shrink by averaging, as the published encoders do, or enlarge bilinearly."""
    if images.shape[-2:] == (side, side):
        return images
    if min(images.shape[-2:]) >= side:
        return F.adaptive_avg_pool2d(images, side)
    return F.interpolate(images, side, mode="bilinear")


class Inverter(Codec):
    """An e4e or FSE encoder on a generator.

    FSE's detail is its feature map minus the generator's own. Decoding adds that to the features
    of whatever latent it is given, so a code can be moved without the model.
    """

    start: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        assert config.encoder is not None
        self.shape = shape = config.encoder
        self.generator = StyleGAN2(ModelConfig(generator=config.generator))
        # The encoder gives offsets from this code.
        self.register_buffer("start", torch.zeros(self.latent_shape))
        self.encoder = (FseEncoder if shape.kind == "fse" else E4eEncoder)(shape, config.generator)
        self.subspace = None
        if shape.kind == "fse":
            width, _ = config.generator.layer_shape(shape.feature_layer)
            self.subspace = Subspace(width, shape.detail_channels)

    @property
    def input_size(self) -> int:
        size = self.config.generator.size
        return size if self.subspace else min(size, self.shape.input_size)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.generator.latent_shape

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        if self.subspace is None:
            return {}
        width, side = self.config.generator.layer_shape(self.shape.feature_layer)
        return {"feature": (self.shape.detail_channels or width, side, side)}

    def encode(self, images: Tensor) -> Code:
        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            raise ValueError(
                f"images must be floats in [-1, 1] of shape (B, 3, H, W), "
                f"not {images.dtype} of shape {tuple(images.shape)}"
            )
        offsets, feature = self.encoder(resize(images.to(self.start), self.shape.input_size))
        latent = self.start + offsets
        if self.subspace is None:
            return Code(latent)
        own = self.generator.synthesis.features(latent, self.shape.feature_layer)
        return Code(latent, {"feature": feature - self.subspace.squeeze(own)})

    def decode(self, code: Code) -> Tensor:
        if self.subspace is None or not code.detail:
            return self.generator.decode(code)
        added = self.subspace.expand(code.detail["feature"])
        after = {self.shape.feature_layer: lambda x: x + added}
        return self.generator.synthesis(code.latent, after=after)

    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        return self.generator.sample(count, rng, truncation)

    def decoding_state(self) -> dict[str, Tensor]:
        state = self.generator.decoding_state()
        return state | (self.subspace.expand.state_dict(prefix="expand.") if self.subspace else {})
