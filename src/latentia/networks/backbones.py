"""The residual backbones of ArcFace and ResNet, at any width and depth."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.fast.conv import Conv3
from latentia.networks.fast.gradients import PReLU
from latentia.networks.layers import BatchNorm, thin

_NAMES = {
    "input_layer": "backbone.stem",
    "conv1": "backbone.stem.0",
    "bn1": "backbone.stem.1",
    "relu": "backbone.stem.2",
}
_UNIT_NAMES = {
    "res_layer": "branch",
    "shortcut_layer": "shortcut",
    "conv1": "branch.0",
    "bn1": "branch.1",
    "conv2": "branch.3",
    "bn2": "branch.4",
    "downsample": "shortcut",
}


def published_name(name: str, depths: Sequence[int] = (3, 4, 14, 3)) -> str:
    """Our name for a tensor of a published IR-SE or ResNet. Any other name stays as it is."""
    if match := re.fullmatch(r"body\.(\d+)\.(\w+)(.*)", name):
        units = [f"{stage}.{unit}" for stage, depth in enumerate(depths) for unit in range(depth)]
        return f"backbone.stages.{units[int(match[1])]}.{_UNIT_NAMES[match[2]]}{match[3]}"
    first, dot, rest = name.partition(".")
    return _NAMES.get(first, first) + dot + rest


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
        BatchNorm(inputs),
        Conv3(inputs, middle),
        BatchNorm(middle),
        PReLU(middle),
        Conv3(middle, outputs, stride),
        BatchNorm(outputs),
    )


def lean_branch(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """IR's branch, which has one normalisation fewer."""
    return nn.Sequential(
        BatchNorm(inputs),
        Conv3(inputs, outputs),
        PReLU(outputs),
        Conv3(outputs, outputs, stride),
        BatchNorm(outputs),
    )


def _resnet_branch(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        Conv3(inputs, outputs, stride),
        BatchNorm(outputs),
        nn.ReLU(),
        Conv3(outputs, outputs),
        BatchNorm(outputs),
    )


_BRANCHES: dict[str, Callable[[int, int, int], nn.Sequential]] = {
    "ir": lean_branch,
    "ir-se": lambda a, b, stride: lean_branch(a, b, stride).append(ChannelGate(b)),
    "iresnet": lambda a, b, stride: plain_branch(a, b, b, stride),
    "resnet": _resnet_branch,
}


class Unit(nn.Module):
    """A branch plus a shortcut. Only ResNet's has an activation afterwards."""

    def __init__(self, style: str, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.branch = _BRANCHES[style](inputs, outputs, stride)
        self.stride, self.rectified = stride, style == "resnet"
        # IR halves an equally wide input by dropping pixels; the others always project it.
        self.shortcut = None
        if inputs != outputs or (stride > 1 and style.endswith("resnet")):
            projection = nn.Conv2d(inputs, outputs, 1, bias=False)
            self.shortcut = nn.Sequential(projection, BatchNorm(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kept = thin(x, self.stride)
        x = self.branch(x) + (self.shortcut(kept) if self.shortcut else kept)
        return F.relu(x) if self.rectified else x


def chain(
    unit: Callable[[int, int, int], nn.Module], inputs: int, widths: Sequence[int], stride: int = 1
) -> nn.Sequential:
    """Units of these widths in a row. The first has the stride."""
    pairs = enumerate(zip((inputs, *widths), widths, strict=False))
    return nn.Sequential(*(unit(a, b, 1 if index else stride) for index, (a, b) in pairs))


def stem(inputs: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, width, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, BatchNorm(width), PReLU(width))


class Backbone(nn.Module):
    """Returns the output of each stage: by default at a half of the input's size, and so on."""

    def __init__(
        self,
        style: str = "ir-se",
        channels: int = 3,
        stem_width: int = 64,
        widths: Sequence[int] = (64, 128, 256, 512),
        depths: Sequence[int] = (3, 4, 14, 3),
        strides: Sequence[int] = (2, 2, 2, 2),
        stem_stride: int = 1,
    ) -> None:
        super().__init__()
        inputs, resnet = stem_width, style == "resnet"
        kernel, stride = (7, 2 * stem_stride) if resnet else (3 * stem_stride, stem_stride)
        self.stem = stem(channels, inputs, kernel, stride)
        self.stages = nn.ModuleList()
        for width, depth, stride in zip(widths, depths, strides, strict=False):
            stride = 1 if resnet and not self.stages else stride
            self.stages.append(chain(partial(Unit, style), inputs, [width] * depth, stride))
            inputs = width

    def forward(self, images: Tensor) -> list[Tensor]:
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return maps
