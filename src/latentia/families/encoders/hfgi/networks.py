"""HFGI's networks, which carry a residual image into the generator."""

from functools import partial

import torch
from torch import Tensor, nn

from latentia.families.encoders.hfgi.config import HfgiConfig
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.backbones import Unit, chain, stem
from latentia.networks.layers import EqualisedConv, activate, resize, stretch, zeroed

_group = partial(chain, partial(Unit, "ir"))


class ResidualAligner(nn.Module):
    """A U-Net from a residual and a picture, joined, to the residual that suits the picture."""

    def __init__(self, config: HfgiConfig) -> None:
        super().__init__()
        w, depth = config.detail_width, config.detail_depth
        halvers = (_group(n * w, [(n + 1) * w] * depth, 2) for n in (1, 2, 3))
        self.down = nn.ModuleList([stem(6, w), *halvers])
        self.up = nn.ModuleList(
            _group(inputs, [first, last, last][:depth] if depth > 1 else [last])
            for inputs, first, last in ((7 * w, 4 * w, 2 * w), (4 * w, 2 * w, w), (2 * w, w, 3))
        )

    def forward(self, x: Tensor) -> Tensor:
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for group in self.down:
            skips.append(x := group(x))
        for group, skip in zip(self.up, skips[-2::-1], strict=True):
            x = group(torch.cat((stretch(x, skip.shape[2:]), skip), 1))
        return x


class Condition(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = EqualisedConv(inputs, outputs, 3)
        self.second = zeroed(EqualisedConv(outputs, outputs, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.second(activate(self.first(x)))


class Consultation(nn.Module):
    """From an aligned residual to a scale and a shift of one layer's output."""

    def __init__(self, config: HfgiConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        w, depth = config.detail_width, config.detail_depth
        width, self.side = generator.layer_shape(config.feature_layer)
        halvers = (
            _group(n * w, [(n + 1) * w] * depth, 2 if config.input_size >> n - 2 > self.side else 1)
            for n in (2, 3)
        )
        self.down = nn.Sequential(stem(3, 2 * w), *halvers)
        self.scale, self.shift = Condition(4 * w, width), Condition(4 * w, width)

    def forward(self, aligned: Tensor) -> tuple[Tensor, Tensor]:
        x = resize(self.down(aligned), self.side)
        return self.scale(x), self.shift(x)
