"""The parts of VQ-VAE-2 (Razavi et al., 2019)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.families.vqvae2.config import QuantisedShape
from latentia.networks.layers import BatchNorm

_DECAY = 0.99
_RESTART_EVERY, _RESTART_BELOW = 20, 0.03


class Residual(nn.Sequential):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__(
            nn.ReLU(), nn.Conv2d(width, inner, 3, padding=1), nn.ReLU(), nn.Conv2d(inner, width, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _trunk(shape: QuantisedShape, inputs: int) -> list[nn.Module]:
    blocks = (Residual(shape.width, shape.residual_width) for _ in range(shape.blocks))
    return [nn.Conv2d(inputs, shape.width, 3, padding=1), *blocks, nn.ReLU()]


def down(shape: QuantisedShape, widths: Sequence[int]) -> nn.Sequential:
    """Halves a map from each width to the next, and ends `shape.width` wide."""
    steps = ((nn.Conv2d(a, b, 4, 2, 1), nn.ReLU()) for a, b in pairwise(widths))
    return nn.Sequential(*(layer for step in steps for layer in step), *_trunk(shape, widths[-1]))


def up(shape: QuantisedShape, inputs: int, widths: Sequence[int]) -> nn.Sequential:
    """Doubles a map once for each width."""
    steps = (
        (nn.ConvTranspose2d(a, b, 4, 2, 1), nn.ReLU()) for a, b in pairwise((shape.width, *widths))
    )
    return nn.Sequential(*_trunk(shape, inputs), *[layer for step in steps for layer in step][:-1])


def unquantised(inputs: int, size: int) -> nn.Sequential:
    """The vectors to quantise. Unless they are standardised, a level shrinks to one point."""
    return nn.Sequential(nn.Conv2d(inputs, size, 1, bias=False), BatchNorm(size, affine=False))


class Codebook(nn.Module):
    """Vectors that follow the moving average of what is assigned to them.

    Attributes:
        shares: The moving average of each vector's share of all assignments.
    """

    vectors: Tensor
    shares: Tensor

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(count, size))
        self.register_buffer("shares", torch.zeros(count))

    @torch.no_grad()
    def indices(self, x: Tensor) -> Tensor:
        """The nearest vector to each place of (B, C, H, W), as (B, H, W)."""
        with torch.autocast(x.device.type, enabled=False):
            closeness = F.linear(x.float().movedim(1, 3), self.vectors)
        return (closeness - self.vectors.square().sum(1) / 2).argmax(3)

    def lookup(self, indices: Tensor) -> Tensor:
        return self.vectors[indices].movedim(3, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The quantised map, through which gradients pass unchanged, and its indices."""
        indices = self.indices(x)
        return self.lookup(indices) + (x - x.detach()), indices

    @torch.no_grad()
    def learn(self, x: Tensor, indices: Tensor, step: int) -> None:
        """Move towards a batch, and now and then restart idle vectors on some of its places."""
        rows, indices = x.float().movedim(1, 3).flatten(0, 2), indices.flatten()
        rate = (1 - _DECAY) / len(rows)
        hits = rate * indices.bincount(minlength=len(self.shares))
        sums = rate * torch.zeros_like(self.vectors).index_add(0, indices, rows)
        self.shares.mul_(_DECAY).add_(hits)
        self.vectors += (sums - hits[:, None] * self.vectors) / self.shares.clamp_min(1e-12)[
            :, None
        ]
        if step % _RESTART_EVERY == 0:
            idle = self.shares < _RESTART_BELOW * self.shares.mean()
            self.vectors[idle] = rows[torch.randint(len(rows), (int(idle.sum()),))]


def perplexity(counts: Tensor) -> float:
    """How many equally used codes would be as varied as these."""
    shares = counts / counts.sum().clamp_min(1e-12)
    return float((-torch.xlogy(shares, shares).sum()).exp())
