"""E2Style as a codec."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.e2style.config import E2StyleConfig
from latentia.families.encoders.model import Iterative
from latentia.families.encoders.networks import new_backbone
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.layers import AveragePool, BatchNorm, zeroed


class PooledEncoder(nn.Module):
    """E2Style's: three stages, each pooled and read by one linear head, the deepest first."""

    compiled_methods = ("forward",)

    def __init__(self, config: E2StyleConfig, generator: GeneratorConfig, channels: int) -> None:
        super().__init__()
        self.backbone = new_backbone(config, channels, stages=3)
        self.rows, side = generator.rows, config.pooled_size
        # 9, 5 and 4 of 18 rows.
        coarse, fine = self.rows // 2, round(self.rows * 2 / 9)
        counts = coarse, self.rows - coarse - fine, fine
        self.heads = nn.ModuleList(
            nn.Sequential(
                BatchNorm(width),
                AveragePool(side),
                nn.Flatten(),
                zeroed(nn.Linear(width * side**2, count * generator.latent_size)),
            )
            for width, count in zip(config.widths[2::-1], counts, strict=True)
        )

    def forward(self, images: Tensor) -> Tensor:
        parts = [head(x) for head, x in zip(self.heads, self.backbone(images)[::-1], strict=True)]
        return torch.cat(parts, 1).unflatten(1, (self.rows, -1))


class E2Style(Iterative):
    """A new encoder for each pass; the first sees the images alone."""

    shape: E2StyleConfig
    encoder: nn.ModuleList

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = nn.ModuleList(
            PooledEncoder(self.shape, config.generator, 6 if stage else 3)
            for stage in range(self.shape.passes)
        )

    def passes(self, images: Tensor) -> Iterator[Tensor]:
        latent = self.start + self.encoder[0](self.cropped(self.resized(images)))
        yield latent
        for stage in range(1, self.stages):
            made = self.generator.synthesis(latent)
            latent = latent + self.encoder[stage](self.paired_with(images, made))
            yield latent
