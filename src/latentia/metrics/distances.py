"""Distances between two sets of feature vectors. None forms a whole N-by-N matrix."""

import torch
from torch import Tensor

from latentia.analysis.moments import Moments

NEIGHBOURS = 3
_BLOCK = 500


def frechet(first: Moments, second: Moments) -> float:
    """The squared Fréchet distance between two Gaussians.

    For covariances AᵀA and BᵀB, the trace of the root of their product is the sum of the singular
    values of ABᵀ. That needs no matrix root, and holds at any rank.
    """
    a, b = first.factor, second.factor
    spread = a.square().sum() + b.square().sum() - 2 * torch.linalg.svdvals(a @ b.T).sum()
    return float((first.mean - second.mean).square().sum() + spread.relu())


def kernel_distance(first: Tensor, second: Tensor) -> float:
    """KID's unbiased squared MMD, with the kernel (x·y / D + 1)³ (Bińkowski et al., 2018)."""
    first, second = first.double(), second.double()

    def kernel(products: Tensor) -> float:
        return float((products / first.shape[1] + 1).pow(3).sum())

    def total(a: Tensor, b: Tensor) -> float:
        return sum(kernel(block @ b.T) for block in a.split(_BLOCK))

    def within(a: Tensor) -> float:
        return (total(a, a) - kernel(a.square().sum(1))) / (len(a) * (len(a) - 1))

    return within(first) + within(second) - 2 * total(first, second) / (len(first) * len(second))


def coverage(queries: Tensor, references: Tensor) -> float:
    """The share of queries that lie as near some reference as its third neighbour does.

    This is precision for made queries, and recall for real ones (Kynkäänniemi et al., 2019).
    """
    queries, references = queries.double(), references.double()
    radii = torch.cat(
        [
            torch.cdist(block, references).kthvalue(NEIGHBOURS + 1).values
            for block in references.split(_BLOCK)
        ]
    )
    inside = [(torch.cdist(block, references) <= radii).any(1) for block in queries.split(_BLOCK)]
    return float(torch.cat(inside).double().mean())


def nearest(queries: Tensor, references: Tensor) -> Tensor:
    """Each query's squared distance from its nearest reference."""
    blocks = queries.split(_BLOCK)
    return torch.cat([torch.cdist(block, references).amin(1).square() for block in blocks])
