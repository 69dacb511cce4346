"""The families whose code is the latent alone."""

from abc import abstractmethod
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from latentia.config.networks import ModelConfig
from latentia.core import Code
from latentia.models.inverters.base import Inverter
from latentia.networks.encoders import PooledEncoder, RowEncoder


class Psp(Inverter):
    """pSp and e4e, which read the code in one pass."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator)

    def read(self, images: Tensor) -> Code:
        return Code(self.start + self.encoder(self.cropped(self.seen(images))))


class Iterative(Inverter):
    """Passes that each see the images beside the last pass's picture, and add to its code."""

    @abstractmethod
    def passes(self, images: Tensor) -> Iterator[Tensor]:
        """The latent after each pass."""

    def read(self, images: Tensor) -> Code:
        *_, latent = self.passes(images)
        return Code(latent)

    def beside(self, images: Tensor, made: Tensor) -> Tensor:
        """An encoder's six channels."""
        return self.cropped(torch.cat((self.seen(images), self.seen(made).to(images)), 1))


class ReStyle(Iterative):
    """One encoder, run again and again from the average picture (Alaluf et al., 2021)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.encoder = RowEncoder(self.shape, config.generator)

    def passes(self, images: Tensor) -> Iterator[Tensor]:
        latent = self.start[None]
        for _ in range(self.shape.passes):
            latent = self.improved(images, latent, self.generator.synthesis(latent))
            yield latent

    def improved(self, images: Tensor, latent: Tensor, made: Tensor) -> Tensor:
        """One pass from `latent`, whose picture is `made`. One of them may serve the batch."""
        made = self.seen(made).expand(len(images), -1, -1, -1)
        return latent + self.encoder(self.beside(images, made))


class E2Style(Iterative):
    """A new encoder for each pass; the first sees the images alone (Wei et al., 2022)."""

    encoder: nn.ModuleList

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.encoder = nn.ModuleList(
            PooledEncoder(self.shape, config.generator, 6 if stage else 3)
            for stage in range(self.shape.passes)
        )

    def passes(self, images: Tensor) -> Iterator[Tensor]:
        latent = self.start + self.encoder[0](self.cropped(self.seen(images)))
        yield latent
        for stage in range(1, self.stages):
            made = self.generator.synthesis(latent)
            latent = latent + self.encoder[stage](self.beside(images, made))
            yield latent
