"""A StyleGAN2 generator as a decoder with a prior."""

from typing import Any

import torch
from torch import Tensor

from latentia.config.networks import ModelConfig
from latentia.core import Code, Decoder
from latentia.networks.mapping import GaussianMapping, MappingNetwork
from latentia.networks.synthesis import Synthesis


class StyleGAN2(Decoder):
    """Latents are W+ codes, (B, rows, latent_size)."""

    config: ModelConfig
    layered = True
    average: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.shape = shape = config.generator
        size = shape.latent_size
        self.z_size = shape.z_size or size
        sizes = [self.z_size, *[shape.mapping_width or size] * (shape.mapping_layers - 1), size]
        self.mapping = (
            MappingNetwork(sizes, shape.classes, shape.label_size or size, shape.joint_label)
            if shape.mapping_layers
            else GaussianMapping(size)
        )
        self.synthesis = Synthesis(shape)
        self.register_buffer("average", torch.zeros(shape.latent_size))

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.shape.rows, self.shape.latent_size

    def spread(self, w: Tensor) -> Tensor:
        """Repeat (B, latent_size) over the rows of a code."""
        return w[:, None].repeat(1, self.shape.rows, 1)

    def map(self, z: Tensor, labels: Tensor | None = None, truncation: float = 1.0) -> Tensor:
        """Noise, (B, z_size), to codes."""
        return self.spread(self.average.lerp(self.mapping(z, labels).float(), truncation))

    def sample(
        self, count: int, rng: torch.Generator, truncation: float = 1.0, label: int | None = None
    ) -> Tensor:
        """A class-conditional generator draws from class `label`, or from all classes evenly."""
        z = torch.randn(count, self.z_size, generator=rng).to(self.device)
        labels = None
        if self.shape.classes:
            labels = torch.randint(self.shape.classes, (count,), generator=rng).to(self.device)
            labels = labels if label is None else labels.fill_(label)
        return self.map(z, labels, truncation)

    def decode(self, code: Code) -> Tensor:
        return self.synthesis(code.latent)

    def facts(self) -> dict[str, Any]:
        classes = f", {self.shape.classes} classes" if self.shape.classes else ""
        return {"generator": f"StyleGAN2, {self.size} px{classes}", "encoder": None}

    def decoding_state(self) -> dict[str, Tensor]:
        return self.synthesis.state_dict()

    @torch.no_grad()
    def measure_average(self) -> None:
        """Set the mean code from 10,000 seeded samples."""
        self.average.copy_(self.sample(10_000, torch.Generator().manual_seed(0))[:, 0].mean(0))
