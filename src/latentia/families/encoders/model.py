"""What all encoders for StyleGAN2 have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.core.codec import Code, Codec, require_images
from latentia.families.encoders.config import FeatureEncoderConfig, InverterConfig
from latentia.families.encoders.networks import RowEncoder
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.families.stylegan2.model import StyleGAN2
from latentia.families.stylegan2.synthesis import PartialSynthesis
from latentia.families.stylegan2.tunable import Tunable
from latentia.networks.layers import resize


class Inverter(Codec, Tunable):
    """A generator, an `encoder` of latents and whatever its family keeps as detail.

    `encode_square` and `synthesize_square` work on the generator's square; `encode` and `decode`
    add and remove the bars of a wide model.

    Attributes:
        start: The encoder gives offsets from this code.
        stages: How many stages run. Training lets them join one by one.
    """

    config: InverterConfig
    layered = True
    encoder: nn.Module
    start: Tensor

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.shape = shape = config.encoder
        self.aspect, self.stages = shape.aspect, shape.stages
        self.generator = StyleGAN2(StyleGanConfig(generator=config.generator))
        self.register_buffer("start", torch.zeros(self.latent_shape))

    @abstractmethod
    def encode_square(self, images: Tensor) -> Code:
        """The codes of square images."""

    def synthesize_square(self, code: Code) -> Tensor:
        """Square images from codes that have detail."""
        raise ValueError(f"{self.shape.kind} keeps no detail; decode Code(code.latent)")

    def decoding_parts(self) -> dict[str, nn.Module]:
        """The networks through which the detail enters the generator."""
        return {}

    @property
    def base_encoder(self) -> nn.Module:
        """Its encoder of the family that it builds on, if it builds on any."""
        return self.encoder

    @property
    def input_size(self) -> int:
        return self.shape.image_width(self.size)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.generator.latent_shape

    def encode(self, images: Tensor) -> Code:
        require_images(images)
        return self.encode_square(self.squared(images.to(self.start)))

    def synthesize(self, code: Code) -> Tensor:
        return self.cropped(
            self.synthesize_square(code) if code.detail else self.generator.decode(code)
        )

    def squared(self, images: Tensor) -> Tensor:
        """Images as the generator would draw them."""
        if not self.shape.wide:
            return images
        images = resize(images, self.input_size, self.aspect)
        return F.pad(images, (0, 0, *[self.input_size // 8] * 2), value=-1)

    def cropped(self, images: Tensor) -> Tensor:
        """Square images without their bars."""
        bar = images.shape[-1] // 8
        return images[..., bar:-bar, :] if self.shape.wide else images

    def resized(self, images: Tensor) -> Tensor:
        """Square images at the backbone's size."""
        return resize(images, self.shape.input_size, 1)

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        return self.generator.sample(count, rng, truncation)

    def sample_class(
        self, label: int, count: int, rng: torch.Generator, truncation: float
    ) -> Tensor:
        return self.generator.sample(count, rng, truncation, label)

    def facts(self) -> dict[str, Any]:
        return self.generator.facts() | {"encoder": self.shape.kind}

    def decoding_state(self) -> dict[str, Tensor]:
        state = self.generator.decoding_state()
        for name, part in self.decoding_parts().items():
            state |= part.state_dict(prefix=f"{name}.")
        return state


class FeatureInverter(Inverter):
    """Its detail changes the features of one layer."""

    shape: FeatureEncoderConfig

    def features(self, latent: Tensor) -> PartialSynthesis:
        """The synthesis up to the layer at which the detail enters."""
        return self.generator.synthesis.until(latent, self.shape.feature_layer)


class Psp(Inverter):
    """pSp and e4e, which read the code in one pass."""

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator)

    def encode_square(self, images: Tensor) -> Code:
        return Code(self.start + self.encoder(self.cropped(self.resized(images))))


class Iterative(Inverter):
    """Passes that each see the images beside the last pass's picture, and add to its code."""

    @abstractmethod
    def passes(self, images: Tensor) -> Iterator[Tensor]:
        """The latent after each pass."""

    def encode_square(self, images: Tensor) -> Code:
        *_, latent = self.passes(images)
        return Code(latent)

    def paired_with(self, images: Tensor, made: Tensor) -> Tensor:
        """An encoder's six channels."""
        return self.cropped(torch.cat((self.resized(images), self.resized(made).to(images)), 1))
