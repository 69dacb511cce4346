"""A StyleGAN2 generator as a decoder with a prior."""

from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.families.stylegan2.mapping import GaussianMapping, MappingNetwork
from latentia.families.stylegan2.synthesis import Synthesis
from latentia.families.stylegan2.tunable import Tunable


class StyleGAN2(Tunable):
    """Latents are W+ codes, (B, rows, latent_size)."""

    config: StyleGanConfig
    layered = True
    average: Tensor

    def __init__(self, config: StyleGanConfig) -> None:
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

    def take_weights(self, other: "StyleGAN2") -> None:
        """Those of a generator of this size, or of a smaller one for the levels that it has."""
        self.load_state_dict(self.state_dict() | other.state_dict())

    def spread(self, w: Tensor) -> Tensor:
        """Repeat (B, latent_size) over the rows of a code."""
        return w[:, None].repeat(1, self.shape.rows, 1)

    def map(self, z: Tensor, labels: Tensor | None = None, truncation: float = 1.0) -> Tensor:
        """Noise, (B, z_size), to codes."""
        return self.spread(self.average.lerp(self.mapping(z, labels).float(), truncation))

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        z, classes = torch.randn(count, self.z_size, generator=rng), self.shape.classes
        labels = (
            torch.randint(classes, (count,), generator=rng).to(self.device) if classes else None
        )
        return self.map(z.to(self.device), labels, truncation)

    def sample_class(
        self, label: int, count: int, rng: torch.Generator, truncation: float
    ) -> Tensor:
        if not 0 <= label < self.shape.classes:
            return super().sample_class(label, count, rng, truncation)
        z = torch.randn(count, self.z_size, generator=rng).to(self.device)
        # Drawing the labels too keeps a seed's noise the same with and without a label.
        labels = torch.randint(self.shape.classes, (count,), generator=rng).to(self.device)
        return self.map(z, labels.fill_(label), truncation)

    def synthesize(self, code: Code) -> Tensor:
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


def generator_of(model: Decoder) -> StyleGAN2:
    """The model itself, or the generator within it."""
    return next(x for x in model.modules() if isinstance(x, StyleGAN2))
