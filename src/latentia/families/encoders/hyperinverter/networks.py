"""HyperInverter's networks, which turn a picture's faults into offsets of the kernels."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor, nn

from latentia.families.encoders.hyperinverter.config import HyperInverterConfig
from latentia.families.encoders.networks import Halver, Pyramid, new_backbone
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.layers import EqualisedLinear, average_pool, keep_variance, zeroed


class Appearance(Pyramid):
    """One small map for each row."""

    def __init__(self, config: HyperInverterConfig, rows: int) -> None:
        super().__init__(config, rows)
        self.side = config.pooled_size
        self.heads = nn.ModuleList(Halver(config.widths[-1], x, self.side) for x in self.sides)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = zip(self.heads, self.spread(self.backbone(images)), strict=True)
        return [average_pool(head(x), self.side) for head, x in maps]


def summariser(config: HyperInverterConfig) -> nn.Sequential:
    """From two appearance maps, joined, to the input of one regressor."""
    width, inner = config.widths[-1], min(config.detail_width, 64)
    layers = [nn.Conv2d(2 * width, width, 1), nn.InstanceNorm2d(width), nn.ReLU()]
    layers += [nn.Conv2d(width, inner, 3, padding=1), nn.ReLU()]
    for outputs in [*[inner] * (config.pooled_size.bit_length() - 2), config.detail_width]:
        layers += [nn.Conv2d(inner, outputs, 4, 2, 1), nn.ReLU()]
    return keep_variance(nn.Sequential(*layers, nn.Flatten()))


class Regressor(nn.Module):
    """From a vector to an offset of one kernel: a vector per input channel, then its weights."""

    def __init__(self, width: int, kernel: Sequence[int]) -> None:
        super().__init__()
        self.kernel = (*kernel, 1, 1)[:4]
        inputs, rest = kernel[1], prod(kernel) // kernel[1]
        self.w1 = nn.Parameter(torch.randn(width, inputs * width) / width**0.5)
        self.b1 = nn.Parameter(torch.zeros(inputs * width))
        self.w2 = nn.Parameter(torch.zeros(width, rest))
        self.b2 = nn.Parameter(torch.zeros(rest))

    def forward(self, vectors: Tensor) -> Tensor:
        channels = (vectors @ self.w1 + self.b1).unflatten(1, (-1, len(self.w2)))
        # The published weights were trained without the transposition that the axes call for.
        return (channels @ self.w2 + self.b2).view(-1, *self.kernel)


class WEncoder(nn.Module):
    """One vector for all rows, from the last map, pooled."""

    def __init__(self, config: HyperInverterConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.backbone, self.side = new_backbone(config), config.vector_side
        inputs = config.widths[-1] * self.side**2
        self.linear = zeroed(EqualisedLinear(inputs, generator.latent_size))

    def forward(self, images: Tensor) -> Tensor:
        pooled = average_pool(self.backbone(images)[-1], self.side)
        return self.linear(pooled.flatten(1))[:, None]
