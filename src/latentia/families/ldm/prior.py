"""A diffusion prior over a first stage's latents (Rombach et al., 2022)."""

import torch
from torch import Tensor, nn

from latentia.families.ldm.config import DenoiserShape, Sampling
from latentia.families.ldm.networks import new_denoiser, new_scheduler

_DDIM_STEPS = 50


class DiffusionPrior(nn.Module):
    """Its U-Net works on latents less `shift`, times `scale`. Samples come back unscaled."""

    shift: Tensor
    scale: Tensor

    def __init__(self, shape: DenoiserShape, channels: int, side: int) -> None:
        super().__init__()
        self.shape, self.latent_shape = shape, (channels, side, side)
        self.unet = new_denoiser(shape, channels, side)
        self.register_buffer("shift", torch.zeros(channels, 1, 1))
        self.register_buffer("scale", torch.ones(()))

    def standardised(self, latent: Tensor) -> Tensor:
        return (latent - self.shift) * self.scale

    @torch.no_grad()
    def sample(
        self,
        count: int,
        rng: torch.Generator,
        truncation: float,
        sampling: Sampling,
        idle: bool = False,
    ) -> Tensor:
        """`truncation` scales the noise that sampling starts from. If `idle`, only `rng` counts."""
        scheduler, most = new_scheduler(self.shape, sampling.sampler), self.shape.timesteps
        usual = min(_DDIM_STEPS, most) if sampling.sampler == "ddim" else most
        scheduler.set_timesteps(sampling.steps or usual)
        x = truncation * torch.randn(count, *self.latent_shape, generator=rng).to(self.scale)
        for timestep in scheduler.timesteps:
            prediction = x if idle else self.unet(x, timestep).sample
            x = scheduler.step(prediction, timestep, x, generator=rng).prev_sample
        return x / self.scale + self.shift
