"""The AE and the VAE, and what they share with VQ-VAE-2."""

import copy
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.core.codec import Code, Codec, require_images
from latentia.core.mixture import Mixture
from latentia.families.autoencoder.config import AutoencoderConfig, VectorConfig
from latentia.families.autoencoder.networks import VectorDecoder, VectorEncoder
from latentia.networks.layers import resize

_LUMA = (0.299, 0.587, 0.114)


class Autoencoder(Codec):
    """Takes RGB images of any side. Its networks see a padded square that `stride` divides."""

    config: AutoencoderConfig

    def __init__(self, config: AutoencoderConfig, stride: int) -> None:
        super().__init__(config)
        self.channels = 1 if config.grey else 3
        self.side = -(-config.size // stride)
        self._margin = self.side * stride - config.size

    @property
    def input_size(self) -> int:
        return self.size

    def inward(self, images: Tensor) -> Tensor:
        require_images(images)
        images = resize(images.to(next(self.parameters())), self.size, 1)
        if self.config.grey:
            images = (images * images.new_tensor(_LUMA)[:, None, None]).sum(1, keepdim=True)
        if self._margin:
            images = F.pad(images, (0, self._margin, 0, self._margin), "replicate")
        return images.contiguous(memory_format=torch.channels_last)

    def outward(self, made: Tensor) -> Tensor:
        if self._margin:
            made = made[..., : self.size, : self.size]
        return made.repeat(1, 3, 1, 1) if self.config.grey else made


class VectorAutoencoder(Autoencoder):
    """Latents are (B, latent_size). A VAE's is its posterior's mean."""

    takes_prior = True

    def __init__(self, config: VectorConfig) -> None:
        shape = config.autoencoder
        super().__init__(config, 1 << len(shape.widths))
        self.shape, outputs = shape, shape.latent_size * (2 if shape.kind == "vae" else 1)
        self.encoder = VectorEncoder(self.channels, shape.widths, self.side, outputs)
        self.decoder = VectorDecoder(self.channels, shape.widths, self.side, shape.latent_size)
        self.prior = Mixture(config.prior, shape.latent_size)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return (self.shape.latent_size,)

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """The mean, and a VAE's log-variance."""
        mean, *rest = self.encoder(self.inward(images)).split(self.shape.latent_size, 1)
        return mean, rest[0] if rest else None

    def encode(self, images: Tensor) -> Code:
        return Code(self.posterior(images)[0])

    def synthesize(self, code: Code) -> Tensor:
        return self.outward(self.decoder(code.latent))

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        return self.prior.sample(count, rng, truncation)

    def with_prior(self, prior: Mixture) -> Self:
        other = copy.deepcopy(self)
        other.prior = prior.to(self.device)
        other.config = self.config.model_copy(update={"prior": prior.shape})
        return other

    def decoding_state(self) -> dict[str, Tensor]:
        return self.decoder.state_dict()

    def facts(self) -> dict[str, Any]:
        prior = self.prior.shape
        parts = f" of {prior.components}" if prior.components > 1 else ""
        return {
            "generator": f"{self.shape.kind.upper()} decoder, {self.size} px",
            "encoder": self.shape.kind,
            "grey": self.config.grey,
            "prior": prior.kind + parts,
        }
