"""Winograd's convolution of whole batches, with gradients: 3×3, or 4×4 with a stride of two.

With a tiling as the linear map from a picture to its transformed tiles, a convolution is
output_tilingᵀ(input_tiling(x) @ kernels), and a transposed one swaps the two tilings.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.networks.fast.gradients import linear_map
from latentia.networks.fast.winograd import TILE, transforms

_Shape = tuple[int, ...]


@dataclass(frozen=True)
class _Tiling:
    """From maps, (B, C, H, W), to (points², tiles, stride² · C). A stride's phases are channels."""

    matrix: Tensor
    stride: int = 1
    padding: int = 0

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)
        windows = self._windows(F.pad(x, (0, 0, *[self.padding] * 4)) if self.padding else x)
        points = _on_both_axes(self.matrix, windows.contiguous())
        return points.view(len(self.matrix) ** 2, -1, windows.shape[5:].numel())

    def transpose(self, x: Tensor, shape: _Shape) -> Tensor:
        (count, channels, height, width), pad = shape, self.padding
        blank = x.new_zeros if pad else x.new_empty
        made = blank(count, height + 2 * pad, width + 2 * pad, channels)
        windows = self._windows(made)
        tiles = _on_both_axes(self.matrix.T, x).view(windows.shape)
        if pad:
            # The windows overlap, but these four pieces of them do not.
            for piece in product((slice(TILE), slice(TILE, None)), repeat=2):
                windows[piece].add_(tiles[piece])
        else:
            windows.copy_(tiles)
        return made[:, pad : pad + height, pad : pad + width].contiguous().permute(0, 3, 1, 2)

    def _windows(self, x: Tensor) -> Tensor:
        """(B, H, W, C) viewed as (span, span, B, rows, columns, stride, stride, C)."""
        span, stride = self.matrix.shape[1], self.stride
        x = x.unflatten(2, (-1, stride)).unflatten(1, (-1, stride))
        return x.unfold(1, span, TILE).unfold(3, span, TILE).permute(6, 7, 0, 1, 3, 2, 4, 5)


def _on_both_axes(matrix: Tensor, x: Tensor) -> Tensor:
    outputs, inputs = matrix.shape
    rows = (matrix @ x.reshape(inputs, -1)).view(outputs, inputs, -1)
    return torch.bmm(matrix.expand(outputs, -1, -1), rows)


def _tiled(x: Tensor, tiling: _Tiling) -> Tensor:
    return linear_map(x, tiling.forward, partial(tiling.transpose, shape=x.shape))


def _untiled(x: Tensor, tiling: _Tiling, shape: _Shape) -> Tensor:
    return linear_map(x, partial(tiling.transpose, shape=shape), tiling.forward)


def _plan(stride: int, taps: int) -> tuple[_Tiling, Tensor, _Tiling]:
    with torch.inference_mode(False):
        inputs, kernel, outputs = transforms(taps)
        return _Tiling(inputs, stride, 1), torch.kron(kernel, kernel), _Tiling(outputs.T)


_PLANS = {1: _plan(1, taps=3), 2: _plan(2, taps=2)}


def convolve(x: Tensor, weight: Tensor, stride: int, transposed: bool) -> Tensor:
    """`F.conv2d` or its transpose, with a padding of one. `TILE` divides the smaller sides."""
    source, both, target = _PLANS[stride]
    taps = weight.unflatten(3, (-1, stride)).unflatten(2, (-1, stride))
    # What the products sum over comes first, so that no gradient has to be transposed.
    if transposed:
        source, target = target, source
        taps = taps.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)
    else:
        taps = taps.permute(3, 5, 1, 2, 4, 0).flatten(3, 4).flatten(0, 2)
    kernels = torch.bmm(both.expand(len(taps), -1, -1), taps.contiguous()).transpose(0, 1)
    size = (n * stride if transposed else n // stride for n in x.shape[2:])
    products = torch.bmm(_tiled(x, source), kernels)
    return _untiled(products, target, (len(x), weight.shape[transposed], *size))
