"""What all encoders for StyleGAN2 have in common."""

from abc import abstractmethod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.config.networks import ModelConfig
from latentia.core import Code, Codec
from latentia.core.codec import require_images
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.layers import resize
from latentia.networks.synthesis import Draft


class Inverter(Codec):
    """A generator, an `encoder` of latents and whatever its family keeps as detail.

    `read` and `draw` work on the generator's square; `encode` and `decode` add and remove the bars
    of a wide model.

    Attributes:
        start: The encoder gives offsets from this code.
        stages: How many stages run. Training lets them join one by one.
    """

    config: ModelConfig
    layered = True
    encoder: nn.Module
    start: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        assert config.encoder is not None
        self.shape = shape = config.encoder
        self.aspect, self.stages = shape.aspect, shape.stages
        self.generator = StyleGAN2(ModelConfig(generator=config.generator))
        self.register_buffer("start", torch.zeros(self.latent_shape))

    @abstractmethod
    def read(self, images: Tensor) -> Code:
        """The codes of square images."""

    def draw(self, code: Code) -> Tensor:
        """Square images from codes that have detail."""
        raise ValueError(f"{self.shape.kind} keeps no detail; decode Code(code.latent)")

    def decoding_parts(self) -> dict[str, nn.Module]:
        """The networks through which the detail enters the generator."""
        return {}

    @property
    def input_size(self) -> int:
        return self.shape.reads(self.size)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.generator.latent_shape

    def encode(self, images: Tensor) -> Code:
        require_images(images)
        return self.read(self.squared(images.to(self.start)))

    def decode(self, code: Code) -> Tensor:
        return self.cropped(self.draw(code) if code.detail else self.generator.decode(code))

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

    def seen(self, images: Tensor) -> Tensor:
        """Square images at the backbone's size."""
        return resize(images, self.shape.input_size, 1)

    def draft(self, latent: Tensor) -> Draft:
        """The synthesis up to the layer at which the detail enters."""
        return self.generator.synthesis.until(latent, self.shape.feature_layer)

    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        return self.generator.sample(count, rng, truncation)

    def facts(self) -> dict[str, Any]:
        return self.generator.facts() | {"encoder": self.shape.kind}

    def decoding_state(self) -> dict[str, Tensor]:
        state = self.generator.decoding_state()
        for name, part in self.decoding_parts().items():
            state |= part.state_dict(prefix=f"{name}.")
        return state
