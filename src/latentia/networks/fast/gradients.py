"""Gradients that take less memory or time than autograd's own."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.fast.packing import EITHER, is_eager

Map = Callable[[Tensor], Tensor]
SLOPE = 0.2


class _LinearMap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, forward: Map, transpose: Map) -> Tensor:
        ctx.maps = transpose, forward
        # Detached, it is no view, and so may be changed in place.
        return forward(x).detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _LinearMap.apply(gradient, *ctx.maps), None, None


def linear_map(x: Tensor, forward: Map, transpose: Map) -> Tensor:
    """`forward(x)`, of which nothing is kept: the two maps are each other's gradient."""
    return _LinearMap.apply(x, forward, transpose) if _is_tracked(x) else forward(x)


def _is_tracked(x: Tensor) -> bool:
    return is_eager([x], EITHER) and x.requires_grad and torch.is_grad_enabled()


def _rectify(x: Tensor, factor: Tensor, bias: Tensor, noise: Tensor | None) -> Tensor:
    x = torch.addcmul(bias, x, factor)
    return F.leaky_relu(x if noise is None else x.add_(noise), SLOPE, inplace=True)


class _Rectified(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, factor: Tensor, bias: Tensor, noise: Tensor | None) -> Tensor:
        ctx.save_for_backward(made := _rectify(x, factor, bias, noise), factor, bias, noise)
        return made

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        made, factor, bias, noise = ctx.saved_tensors
        # The activation is homogeneous, so gradient · value is the same before and after it.
        product = (gradient * made).sum((2, 3), keepdim=True)
        inner = torch.ops.aten.leaky_relu_backward(gradient, made, SLOPE, True)
        of_bias, of_noise = inner.sum((2, 3), keepdim=True), None
        product = product - of_bias * bias
        if noise is not None:
            product = product - (inner * noise).sum((2, 3), keepdim=True)
            of_noise = inner.sum(1, keepdim=True) if ctx.needs_input_grad[3] else None
        return inner * factor, product / factor, of_bias, of_noise


def rectified(x: Tensor, factor: Tensor, bias: Tensor, noise: Tensor | None) -> Tensor:
    """The leaky ReLU of x · factor + bias + noise, of which only the result is kept.

    Args:
        x: (B, C, H, W).
        factor: (B, C, 1, 1), never zero.
        bias: (C, 1, 1).
        noise: The same for every channel.
    """
    return (_Rectified.apply if _is_tracked(x) else _rectify)(x, factor, bias, noise)


class _Leaky(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slopes: Tensor) -> Tensor:
        ctx.save_for_backward(x, slopes)
        return F.prelu(x, slopes)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, slopes = ctx.saved_tensors
        above = torch.ops.aten.threshold_backward(gradient, x, 0)
        below = gradient - above
        return torch.addcmul(above, below, slopes[:, None, None]), (below * x).sum((0, 2, 3))


class PReLU(nn.PReLU):
    """For maps. On a CPU, torch's own gradient takes one value at a time."""

    def forward(self, x: Tensor) -> Tensor:
        return _Leaky.apply(x, self.weight.to(x.dtype)) if _is_tracked(x) else super().forward(x)
