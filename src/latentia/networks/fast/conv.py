"""Convolutions that take the fastest way for their sizes."""

from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.fast import tiles
from latentia.networks.fast.gradients import linear_map
from latentia.networks.fast.packing import EITHER, Packed, applies, is_eager, is_lowered, prepared
from latentia.networks.fast.winograd import TILE, padded_width, winograd

# Narrower layers gain more from working on a whole batch at once.
_FEWEST_WEIGHTS = 9 * 64 * 64
_FEWEST_PRODUCTS, _FEW_PLACES = 2**27, 16
_ROWS, _FEWEST_TILES, _FEW_CHANNELS = 32, 32, 4
# With AVX-512, AMD's matrix products are too slow beside its convolutions.
_TILES_TESTED = torch.backends.cpu.get_cpu_capability() == "AVX2"
Network = TypeVar("Network", bound=nn.Module)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int = 1,
    padding: int = 0,
    transposed: bool = False,
) -> Tensor:
    """`F.conv2d` or `F.conv_transpose2d`."""
    forward, transpose = (F.conv2d, F.conv_transpose2d)[:: -1 if transposed else 1]
    if x.ndim != 4 or not is_eager((x, weight), EITHER):
        return forward(x, weight, bias, stride, padding)
    if _tiles_pay(x, weight, stride, padding, transposed):
        made = tiles.convolve(x, weight, stride, transposed)
    elif bias is None and not weight.requires_grad and (transposed or stride == 1):
        # Autograd would keep the input, which only the weight's gradient needs.
        settings = weight, None, stride, padding
        made = linear_map(x, lambda y: forward(y, *settings), lambda y: transpose(y, *settings))
    else:
        return forward(x, weight, bias, stride, padding)
    return made if bias is None else made.add_(bias[:, None, None])


def _tiles_pay(x: Tensor, weight: Tensor, stride: int, padding: int, transposed: bool) -> bool:
    """As measured on AVX2. A weight's gradient shares the transforms, so it lowers the bar."""
    side = TILE if transposed else TILE * stride
    form = *weight.shape[2:], stride, padding
    return (
        _TILES_TESTED
        and x.dtype == torch.float32
        and (form == (4, 4, 2, 1) or (form == (3, 3, 1, 1) and not transposed))
        and not (x.shape[2] % side or x.shape[3] % side)
        and min(weight.shape[:2]) >= (64 if weight.requires_grad else 128)
        and x[:, 0].numel() >= _FEWEST_TILES * side**2
    )


class Conv(nn.Conv2d):
    """By `convolve`, so with a square kernel and no groups."""

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias, self.stride[0], int(self.padding[0]))


class Doubling(nn.ConvTranspose2d):
    """A transposed 4×4 convolution that doubles the size."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 4, 2, 1, bias=bias)

    def forward(self, x: Tensor, output_size: list[int] | None = None) -> Tensor:
        if self.out_channels > _FEW_CHANNELS or not x.is_cpu:
            return convolve(x, self.weight, self.bias, 2, 1, transposed=True)
        # So few channels leave the processor's vectors empty. The four phases fill them better.
        phases = self.weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4)
        kernel = phases.permute(1, 3, 5, 0, 2, 4).flatten(0, 2)
        bias = None if self.bias is None else self.bias.repeat_interleave(4)
        return F.pixel_shuffle(F.conv2d(x, kernel, bias, padding=1), 2)[..., 1:-1, 1:-1]


def with_fast_convolutions(network: Network) -> Network:
    """torchvision's ResNet or VGG, with a `Conv` for each of its convolutions."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d:
            layer.__class__ = Conv
    return network


class Conv3(Conv):
    """Pads by one pixel, and prepares its weights where nothing needs a gradient."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, bias: bool = False) -> None:
        super().__init__(inputs, outputs, 3, stride, 1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        weight, stride = self.weight, self.stride[0]
        if weight.numel() < _FEWEST_WEIGHTS or not applies((x, *self.parameters())):
            return super().forward(x)
        height, width = (-(-side // stride) for side in x.shape[2:])
        if 0 < len(x) * height * width <= _FEW_PLACES:
            # Reading the kernel once is then all the work, so it is used where it lies.
            patches = F.unfold(x, 3, padding=1, stride=stride).mT
            made = F.linear(patches.contiguous(), weight.flatten(1), self.bias)
            return made.unflatten(1, (height, width)).permute(0, 3, 1, 2)
        if not len(x) or height * width * weight.numel() < _FEWEST_PRODUCTS:
            return super().forward(x)
        form = x.shape[2], x.shape[3], stride, is_lowered()
        run = prepared(self, weight, lambda: _plan(weight, *form), form)
        maps = [run(image, self.bias) for image in x.permute(0, 2, 3, 1)]
        return (torch.stack(maps) if maps[1:] else maps[0][None]).permute(0, 3, 1, 2)


def _plan(
    weight: Tensor, height: int, width: int, stride: int, lowered: bool
) -> Callable[[Tensor, Tensor | None], Tensor]:
    if lowered:
        packed = Packed(weight.bfloat16(), (height, width), (1, 1), stride)
        return lambda x, bias: packed(x.bfloat16(), bias).float()
    rows = min(height, _ROWS)
    convolve = winograd(weight, rows, width) if stride == 1 and not height % rows else None
    if convolve is None:
        return Packed(weight, (height, width), (1, 1), stride)

    def run(x: Tensor, bias: Tensor | None) -> Tensor:
        x = F.pad(x, (0, 0, 1, padded_width(width) - width - 1, 1, 1)).contiguous()
        parts = [convolve(x[top : top + rows + 2], bias) for top in range(0, height, rows)]
        return torch.cat(parts) if parts[1:] else parts[0]

    return run
