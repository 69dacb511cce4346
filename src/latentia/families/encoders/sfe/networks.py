"""The form of both StyleFeatureEditor's fuser and its feature editor."""

import torch
from torch import Tensor, nn

from latentia.networks.backbones import Unit
from latentia.networks.layers import zeroed


class Merger(nn.Module):
    """Makes one feature map of two, by a 1×1 convolution and residual units."""

    compiled_methods = ("forward",)

    def __init__(self, width: int, depth: int, shares: tuple[float, float]) -> None:
        """Untrained, it gives the sum of the two maps times their `shares`."""
        super().__init__()
        self.enter = zeroed(nn.Conv2d(2 * width, width, 1))
        units = [Unit("iresnet", width, width) for _ in range(depth)]
        self.units = nn.Sequential(*units)
        for unit in units:
            zeroed(unit.branch[-1])
        with torch.no_grad():
            for half, share in zip(self.enter.weight.chunk(2, 1), shares, strict=True):
                half.diagonal().fill_(share)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.units(self.enter(torch.cat((first, second), 1)))
