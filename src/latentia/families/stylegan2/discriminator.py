"""StyleGAN2's discriminator."""

import math

import torch
from torch import Tensor, nn

from latentia.families.stylegan2.config import DiscriminatorConfig
from latentia.families.stylegan2.mapping import MappingNetwork
from latentia.networks.layers import EqualisedConv, EqualisedLinear, activate


class Block(nn.Module):
    """Two convolutions that halve the size."""

    def __init__(self, config: DiscriminatorConfig, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv0 = EqualisedConv(inputs, inputs, 3)
        self.conv1 = EqualisedConv(inputs, outputs, 3, halve=True)
        self.skip = None
        if config.residual:
            self.skip = EqualisedConv(inputs, outputs, 1, halve=True, bias=False)
        self.clamp = config.clamp

    def forward(self, x: Tensor) -> Tensor:
        y = activate(self.conv1(activate(self.conv0(x), self.clamp)), self.clamp)
        return (y + self.skip(x)) / math.sqrt(2) if self.skip else y


def with_group_spread(x: Tensor, group_size: int) -> Tensor:
    """Append a channel that holds the spread across a group of images, which exposes collapse."""
    size = max(n for n in range(1, group_size + 1) if len(x) % n == 0)
    variance = x.float().unflatten(0, (size, -1)).var(0, correction=0)
    spread = (variance + 1e-8).sqrt().mean((1, 2, 3), keepdim=True)
    return torch.cat((x, spread.repeat(size, 1, *x.shape[2:]).to(x.dtype)), 1)


class Discriminator(nn.Module):
    """Images, and class numbers if it is conditional, to logits, (B, 1)."""

    def __init__(self, config: DiscriminatorConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.widths[::-1]
        self.from_rgb = EqualisedConv(3, widths[0], 1)
        pairs = zip(widths, widths[1:], strict=False)
        self.blocks = nn.Sequential(*(Block(config, *pair) for pair in pairs))
        self.conv = EqualisedConv(widths[-1] + 1, widths[-1], 3)
        self.fc = EqualisedLinear(widths[-1] * 16, widths[-1])
        self.out = EqualisedLinear(widths[-1], config.label_size if config.classes else 1)
        self.mapping = None
        if config.classes:
            sizes = [0] + [config.label_size] * config.label_layers
            self.mapping = MappingNetwork(sizes, config.classes, config.label_size)

    def forward(self, images: Tensor, labels: Tensor | None = None) -> Tensor:
        clamp = self.config.clamp
        x = self.blocks(activate(self.from_rgb(images), clamp))
        x = activate(self.conv(with_group_spread(x, self.config.group_size)), clamp)
        x = self.out(activate(self.fc(x.flatten(1)))).float()
        if self.mapping is None:
            return x
        return (x * self.mapping(None, labels)).sum(1, keepdim=True) / math.sqrt(x.shape[1])
