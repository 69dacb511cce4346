"""Latent diffusion's first stage: diffusers' AutoencoderKL, at any image size."""

import copy
from math import prod
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.config.base import Settings
from latentia.config.latent_diffusion import KlConfig
from latentia.core import Code, Codec
from latentia.core.codec import require_images
from latentia.core.mixture import Mixture
from latentia.errors import LatentiaError
from latentia.models.diffusion import DiffusionPrior
from latentia.networks.diffusion import new_first_stage

# Pictures of more pixels than this are worked on in overlapping tiles of that side.
WHOLE_PIXELS, TILE = 1024**2, 512


class FirstStage(Codec):
    """Latents are the posterior's mean, (B, channels, H / stride, W / stride), unscaled.

    Pictures keep their own size. One that the stride does not divide is padded, and its code then
    has the detail `size`: its height and width.
    """

    config: KlConfig
    any_size = True

    def __init__(self, config: KlConfig) -> None:
        super().__init__(config)
        self.stride = config.first_stage.stride
        self.vae = new_first_stage(config)
        self.vae.tile_sample_min_size, self.vae.tile_latent_min_size = TILE, TILE // self.stride
        self.prior = Mixture(config.prior, prod(self.latent_shape)) if config.prior else None
        self.diffusion = None
        if config.denoiser:
            self.diffusion = DiffusionPrior(config.denoiser, *self.latent_shape[:2])

    @property
    def input_size(self) -> int:
        return self.size

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.config.first_stage.channels, self.config.side, self.config.side

    def at_size(self, size: int) -> Self:
        """The same networks for squares of another side, without the prior and directions."""
        if size == self.size:
            return self
        return self.sharing({"size": size, "prior": None, "denoiser": None})

    def sharing(self, changes: Settings) -> Self:
        """This autoencoder under a changed config, with no prior or directions yet."""
        other = copy.copy(self)
        other._modules = {"vae": self.vae}
        other.prior = other.diffusion = None
        other.config, other.directions = self.config.model_copy(update=changes), {}
        return other

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log-variance."""
        require_images(images)
        images = images.to(self.device, torch.float32)
        height, width = images.shape[-2:]
        images = F.pad(images, (0, -width % self.stride, 0, -height % self.stride), "replicate")
        self.vae.use_tiling = images[0, 0].numel() > WHOLE_PIXELS
        found = self.vae.encode(images.contiguous(memory_format=torch.channels_last)).latent_dist
        return found.mean, found.logvar

    def encode(self, images: Tensor) -> Code:
        latent, size = self.posterior(images)[0], images.shape[-2:]
        if not any(side % self.stride for side in size):
            return Code(latent)
        return Code(
            latent, {"size": latent.new_tensor(size, dtype=torch.float32).repeat(len(latent), 1)}
        )

    def decode(self, code: Code) -> Tensor:
        latent = code.latent
        self.vae.use_tiling = latent[0, 0].numel() * self.stride**2 > WHOLE_PIXELS
        made = self.vae.decode(latent.contiguous(memory_format=torch.channels_last)).sample
        if code.detail:
            sizes = code.detail["size"].round().long().clamp_min(1)
            if (sizes != sizes[0]).any():
                raise ValueError(
                    "these codes are of pictures of different sizes; decode each alone"
                )
            height, width = sizes[0].tolist()
            return made[..., :height, :width]
        return made

    def accepts(self, shapes: dict[str, tuple[int, ...]]) -> bool:
        latent = shapes.get("latent", ())
        detail = {name: shape for name, shape in shapes.items() if name != "latent"}
        channels = len(latent) == 3 and latent[0] == self.latent_shape[0] and min(latent) > 0
        return channels and detail in ({}, {"size": (2,)})

    @property
    def can_sample(self) -> bool:
        return bool(self.prior or self.diffusion)

    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        if self.diffusion:
            return self.diffusion.sample(count, rng, truncation, self.config.sampling)
        if self.prior is None:
            raise LatentiaError(
                "This autoencoder has no prior to draw codes from. "
                "Give it one with `latentia train diffusion`."
            )
        return self.prior.sample(count, rng, truncation).unflatten(1, self.latent_shape)

    def skip_samples(self, count: int, rng: torch.Generator) -> None:
        if self.diffusion:
            self.diffusion.sample(count, rng, 1.0, self.config.sampling, idle=True)
        else:
            self.sample(count, rng)

    def set_prior(self, prior: Mixture) -> None:
        self.prior, self.diffusion = prior.to(self.device), None
        self.config = self.config.model_copy(update={"prior": prior.shape, "denoiser": None})

    def decoding_state(self) -> dict[str, Tensor]:
        parts = ("decoder.", "post_quant_conv.")
        return {name: x for name, x in self.vae.state_dict().items() if name.startswith(parts)}

    def facts(self) -> dict[str, Any]:
        facts = {"generator": f"KL decoder, {self.stride} px to a position", "encoder": "kl"}
        if self.diffusion:
            return facts | {"prior": "diffusion", "latent_scale": float(self.diffusion.scale)}
        return facts | {"prior": self.prior.shape.kind if self.prior else None}
