"""The encoders' 3×3 convolution."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.fast.packing import Packed, applies, prepared
from latentia.networks.fast.winograd import padded_width, winograd

# Narrower layers gain more from working on a whole batch at once.
_FEWEST_WEIGHTS = 9 * 64 * 64
_FEWEST_PRODUCTS, _FEW_PLACES = 2**27, 16
_ROWS = 32


class Conv3(nn.Conv2d):
    """Pads by one pixel, and takes the fast path where it may."""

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
        run = prepared(
            self, weight, lambda: _plan(weight, x.shape[2], x.shape[3], stride), x.shape[2:]
        )
        maps = [run(image, self.bias) for image in x.permute(0, 2, 3, 1)]
        return (torch.stack(maps) if maps[1:] else maps[0][None]).permute(0, 3, 1, 2)


def _plan(
    weight: Tensor, height: int, width: int, stride: int
) -> Callable[[Tensor, Tensor | None], Tensor]:
    rows = min(height, _ROWS)
    convolve = winograd(weight, rows, width) if stride == 1 and not height % rows else None
    if convolve is None:
        return Packed(weight, (height, width), (1, 1), stride)

    def run(x: Tensor, bias: Tensor | None) -> Tensor:
        x = F.pad(x, (0, 0, 1, padded_width(width) - width - 1, 1, 1)).contiguous()
        parts = [convolve(x[top : top + rows + 2], bias) for top in range(0, height, rows)]
        return torch.cat(parts) if parts[1:] else parts[0]

    return run
