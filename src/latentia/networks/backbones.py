"""The residual backbones of ArcFace, at any width and depth."""

import re

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.config.networks import EncoderConfig
from latentia.networks.layers import thin

_UNITS = [(stage, unit) for stage, depth in enumerate((3, 4, 14, 3)) for unit in range(depth)]


def published_name(name: str) -> str:
    """Our name for a tensor of the published IR-SE50. Any other name stays as it is."""
    if match := re.fullmatch(r"body\.(\d+)\.(res|shortcut)_layer(.*)", name):
        part = "branch" if match[2] == "res" else "shortcut"
        return "backbone.stages.{}.{}.".format(*_UNITS[int(match[1])]) + part + match[3]
    return re.sub(r"^input_layer", "backbone.stem", name)


def conv3(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)


class ChannelGate(nn.Module):
    """Squeeze and excitation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, max(width // 16, 1), 1, bias=False)
        self.fc2 = nn.Conv2d(max(width // 16, 1), width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.fc2(F.relu(self.fc1(x.mean((2, 3), keepdim=True)))))


def plain_branch(inputs: int, middle: int, outputs: int, stride: int) -> nn.Sequential:
    """IResNet's branch. FSE's feature head has the same form."""
    return nn.Sequential(
        nn.BatchNorm2d(inputs),
        conv3(inputs, middle),
        nn.BatchNorm2d(middle),
        nn.PReLU(middle),
        conv3(middle, outputs, stride),
        nn.BatchNorm2d(outputs),
    )


def gated_branch(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """IR-SE's branch."""
    return nn.Sequential(
        nn.BatchNorm2d(inputs),
        conv3(inputs, outputs),
        nn.PReLU(outputs),
        conv3(outputs, outputs, stride),
        nn.BatchNorm2d(outputs),
        ChannelGate(outputs),
    )


class Unit(nn.Module):
    """A branch plus a shortcut, with no activation afterwards."""

    def __init__(self, inputs: int, outputs: int, stride: int, gated: bool) -> None:
        super().__init__()
        self.branch = (
            gated_branch(inputs, outputs, stride)
            if gated
            else plain_branch(inputs, outputs, outputs, stride)
        )
        self.stride = stride
        # IR-SE halves an equally wide input by dropping pixels; IResNet always projects it.
        self.shortcut = None
        if inputs != outputs or (stride > 1 and not gated):
            projection = nn.Conv2d(inputs, outputs, 1, bias=False)
            self.shortcut = nn.Sequential(projection, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kept = thin(x, self.stride)
        return self.branch(x) + (self.shortcut(kept) if self.shortcut else kept)


class Backbone(nn.Module):
    """IR-SE if `gated`, else IResNet. Returns the output of each of its four stages."""

    def __init__(self, config: EncoderConfig, gated: bool) -> None:
        super().__init__()
        inputs = config.stem_width
        self.stem = nn.Sequential(conv3(3, inputs), nn.BatchNorm2d(inputs), nn.PReLU(inputs))
        self.stages = nn.ModuleList()
        for width, depth in zip(config.widths, config.depths, strict=True):
            rest = (Unit(width, width, 1, gated) for _ in range(depth - 1))
            self.stages.append(nn.Sequential(Unit(inputs, width, 2, gated), *rest))
            inputs = width

    def forward(self, images: Tensor) -> list[Tensor]:
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return maps
