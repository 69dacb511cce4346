"""StyleGAN2's building blocks: equalised weights, its activation and its resampling filter."""

import math
from collections.abc import Sequence
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.fast.conv import convolve
from latentia.networks.fast.gradients import Map, linear_map

Layer = TypeVar("Layer", bound=nn.Module)
# Keeps the variance through a leaky ReLU.
GAIN = math.sqrt(2)


def activate(x: Tensor, clamp: float | None = None) -> Tensor:
    return limit(F.leaky_relu_(x * GAIN, 0.2), clamp)


def limit(x: Tensor, clamp: float | None) -> Tensor:
    return x if clamp is None else x.clamp(-clamp, clamp)


def unit_rms(x: Tensor) -> Tensor:
    return x * (x.square().mean(1, keepdim=True) + 1e-8).rsqrt()


def constants(like: Tensor, *values: float) -> Tensor:
    """`new_tensor`, but made on the device. A copy from the CPU would make a GPU wait."""
    if like.is_cpu:
        return like.new_tensor(values)
    return torch.stack([like.new_full((), value) for value in values])


def blur_filter(x: Tensor, gain: float) -> Tensor:
    taps = constants(x, 1, 3, 3, 1)
    return (torch.outer(taps, taps) * (gain / 64)).repeat(x.shape[1], 1, 1, 1)


def blur(x: Tensor, padding: int, gain: float = 1.0) -> Tensor:
    """Filter each channel with the outer product of (1, 3, 3, 1)."""
    taps = blur_filter(x, gain)

    def filtered(padding: int) -> Map:
        return lambda y: F.conv2d(y, taps, padding=padding, groups=len(taps))

    # The filter is symmetric, so it is its own transpose.
    return linear_map(x, filtered(padding), filtered(3 - padding))


def thin(x: Tensor, stride: int) -> Tensor:
    """The pixels that a 1×1 convolution with this stride reads.

    With its own stride and under 8 channels, that one's gradient corrupts memory on AVX2.
    """
    return x[..., ::stride, ::stride]


def upsample(x: Tensor) -> Tensor:
    """Double the size by interleaving zeros and blurring, in one transposed convolution."""
    return F.conv_transpose2d(x, blur_filter(x, 4), stride=2, padding=1, groups=x.shape[1])


class EqualisedLinear(nn.Module):
    """A linear layer whose weights are scaled when used, so that all learn at one lr_multiplier.

    `lr_multiplier` slows the layer's learning by that factor.
    """

    def __init__(
        self, inputs: int, outputs: int, *, bias: float = 0.0, lr_multiplier: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / lr_multiplier)
        self.bias = nn.Parameter(torch.full((outputs,), bias))
        self.lr_multiplier = lr_multiplier
        self.scale = lr_multiplier / math.sqrt(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight * self.scale, self.bias * self.lr_multiplier)


class EqualisedConv(nn.Module):
    """An equalised convolution that keeps the size, or blurs and halves it."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, *, halve: bool = False, bias: bool = True
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.scale = 1 / math.sqrt(inputs * kernel**2)
        self.halve = halve
        self.padding = kernel // 2

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * self.scale
        if self.halve and not self.padding:
            return F.conv2d(thin(blur(x, 1), 2), weight, self.bias)
        if self.halve:
            return F.conv2d(blur(x, self.padding + 1), weight, self.bias, stride=2)
        return convolve(x, weight, self.bias, padding=self.padding)


def average_pool(x: Tensor, size: int | tuple[int, int]) -> Tensor:
    """`F.adaptive_avg_pool2d` on any device. On MPS that one needs sizes that divide."""
    height, width = (size, size) if isinstance(size, int) else size
    if x.device.type != "mps" or not (x.shape[-2] % height or x.shape[-1] % width):
        return F.adaptive_avg_pool2d(x, (height, width))
    return _averaging(x, x.shape[-2], height) @ x @ _averaging(x, x.shape[-1], width).T


def _averaging(like: Tensor, inputs: int, outputs: int) -> Tensor:
    """The matrix whose row i takes the mean of the inputs that output i overlaps."""
    cell = torch.arange(outputs, device=like.device)[:, None] * inputs
    place = torch.arange(inputs, device=like.device) * outputs
    overlaps = ((place + outputs > cell) & (place < cell + inputs)).to(like.dtype)
    return overlaps / overlaps.sum(1, keepdim=True)


class AveragePool(nn.Module):
    """`average_pool` as a layer."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        return average_pool(x, self.side)


class BatchNorm(nn.BatchNorm2d):
    """On MPS, some versions of torch give channels-last maps a wrong gradient, or crash."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.contiguous() if x.is_mps else x)


def resize(images: Tensor, width: int, aspect: float | None = None) -> Tensor:
    """Shrink by averaging, as the published encoders do, or enlarge bilinearly.

    Args:
        aspect: The height over the width; by default the images' own.
    """
    size = round(width * (aspect or images.shape[-2] / images.shape[-1])), width
    if images.shape[-2] >= size[0] and images.shape[-1] > width:
        return average_pool(images, size)
    return stretch(images, size)


def stretch(x: Tensor, size: Sequence[int], corners: bool = False) -> Tensor:
    """Resize bilinearly, with no averaging. With `corners`, the corner pixels keep their values."""
    if x.shape[-2:] == tuple(size):
        return x
    return F.interpolate(x, tuple(size), mode="bilinear", align_corners=corners)


def keep_variance(network: Layer) -> Layer:
    """Start convolutions that nothing normalises as He et al. do. PyTorch's shrink their input."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return network


def zeroed(layer: Layer) -> Layer:
    """`layer` with no output, so that a part adds nothing until it is trained."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
