"""The mean and covariance of a stream of vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Moments:
    """The covariance is kept as a factor, so it can never turn indefinite.

    Attributes:
        root: At most 2D rows whose rootᵀ·root is the sum of centred outer products, in float64.
    """

    count: int
    mean: Tensor
    root: Tensor

    @classmethod
    def of(cls, vectors: Tensor) -> Self:
        """The moments of one or more rows, (N, D)."""
        vectors = vectors.double()
        mean = vectors.mean(0)
        return cls(len(vectors), mean, _shortened(vectors - mean))

    def __add__(self, other: Moments) -> Moments:
        count, gap = self.count + other.count, other.mean - self.mean
        between = gap[None] * (self.count * other.count / count) ** 0.5
        root = _shortened(torch.cat((self.root, other.root, between)))
        return Moments(count, self.mean + gap * other.count / count, root)

    @property
    def factor(self) -> Tensor:
        """Rows F with FᵀF the unbiased covariance."""
        return self.root / max(self.count - 1, 1) ** 0.5

    @property
    def std(self) -> Tensor:
        return self.factor.norm(dim=0)


def _shortened(root: Tensor) -> Tensor:
    return torch.linalg.qr(root, mode="r")[1] if len(root) > 2 * root.shape[1] else root
