"""Latent diffusion's first stage: diffusers' AutoencoderKL, at any image size."""

import copy
from math import prod
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.core.codec import Code, Codec, require_images
from latentia.core.config import Settings
from latentia.core.errors import LatentiaError
from latentia.core.mixture import Mixture
from latentia.core.settings import checked, merge
from latentia.families.ldm.config import KlConfig
from latentia.families.ldm.networks import new_first_stage
from latentia.families.ldm.prior import DiffusionPrior

# Pictures of more pixels than this are worked on in overlapping tiles of that side.
WHOLE_PIXELS, TILE = 1024**2, 512


class FirstStage(Codec):
    """Latents are the posterior's mean, (B, channels, H / stride, W / stride), unscaled.

    Pictures keep their own size. One that the stride does not divide is padded, and its code then
    has the detail `size`: its height and width.
    """

    config: KlConfig
    any_size = takes_prior = True
    unrefinable = "A first stage's codes cannot be refined."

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

    def synthesize(self, code: Code) -> Tensor:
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

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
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

    def with_prior(self, prior: Mixture) -> Self:
        other = self.sharing({"prior": prior.shape, "denoiser": None})
        other.prior = prior.to(self.device)
        return other

    def with_sampler(self, settings: Settings) -> Self:
        if not self.diffusion:
            return super().with_sampler(settings)
        other = copy.copy(self)
        other.config = checked(KlConfig, merge(self.config.model_dump(), {"sampling": settings}))
        return other

    def decoding_state(self) -> dict[str, Tensor]:
        parts = ("decoder.", "post_quant_conv.")
        return {name: x for name, x in self.vae.state_dict().items() if name.startswith(parts)}

    def facts(self) -> dict[str, Any]:
        facts = {"generator": f"KL decoder, {self.stride} px to a position", "encoder": "kl"}
        if self.diffusion:
            return facts | {"prior": "diffusion", "latent_scale": float(self.diffusion.scale)}
        return facts | {"prior": self.prior.shape.kind if self.prior else None}
