"""StyleRes's networks, which read a map of detail and add it to the generator's features."""

from functools import partial

import torch
from torch import Tensor, nn

from latentia.families.encoders.styleres.config import StyleResConfig
from latentia.networks.backbones import chain
from latentia.networks.layers import stretch, thin, zeroed


class Block(nn.Module):
    """A residual unit without normalisation."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(outputs, outputs, 3, stride, 1),
        )
        self.stride = stride
        projects = inputs != outputs or stride > 1
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if projects else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(thin(x, self.stride))


_blocks = partial(chain, Block)


class DetailReader(nn.Module):
    """A U-Net that aligns the encoder's and the generator's features, then extracts the detail."""

    def __init__(self, config: StyleResConfig, inputs: int) -> None:
        super().__init__()
        width, depth = config.detail_width, config.detail_depth
        pair = [width] * min(depth, 2)
        self.enter = nn.Conv2d(inputs, width, 1)
        halvers = (_blocks(width, pair, 2) for _ in range(2))
        self.down = nn.ModuleList([_blocks(width, [width]), *halvers])
        self.up = nn.ModuleList(_blocks(width, pair) for _ in range(2))
        self.leave = nn.Conv2d(width, width, 1)
        self.extract = nn.Sequential(nn.Conv2d(width, width, 1), _blocks(width, [width] * depth))

    def forward(self, x: Tensor) -> Tensor:
        x, skips = self.enter(x), []
        for blocks in self.down:
            skips.append(x := blocks(x))
        for blocks, skip in zip(self.up, skips[-2::-1], strict=True):
            x = blocks(stretch(x, skip.shape[2:], corners=True) + skip)
        return self.extract(self.leave(x))


class Gates(nn.Module):
    """From a layer's output and the detail, to a change of that output and its share per place."""

    def __init__(self, config: StyleResConfig, outputs: int) -> None:
        super().__init__()
        width, inner = config.detail_width, [config.detail_width] * (config.detail_depth - 1)
        self.own = zeroed(nn.Conv2d(outputs, width - width // 2, 3, padding=1))
        self.missed = zeroed(nn.Conv2d(width, width // 2, 3, padding=1))
        self.delta, self.gate = _blocks(width, [*inner, outputs]), _blocks(width, [*inner, 1])
        for name, parameter in self.delta.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, features: Tensor, detail: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.cat((self.own(features), self.missed(detail)), 1)
        return self.delta(x), self.gate(x).sigmoid()
