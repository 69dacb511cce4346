"""The Gaussian-regulariser paper's sparse random projections (Eq. 1), and its Theorem 1."""

import torch
from torch import Tensor

from latentia.core.components import blocks
from latentia.losses import greg

SPARSITY = 3


def sparse_projections(codes: Tensor, count: int) -> Tensor:
    """The codes, (N, D), along `count` random ternary directions, standardised: (N, count)."""
    draws = torch.rand(codes.shape[1], count, generator=torch.Generator().manual_seed(0))
    # Every direction keeps its likeliest entry, or few dimensions would give empty ones.
    used = (draws - 0.5).abs() >= (draws - 0.5).abs().amax(0).clamp_max(0.5 - 0.5 / SPARSITY)
    directions = ((draws - 0.5).sign() * used).double()
    values = torch.cat([block @ directions for block in blocks(codes)])
    return (values - values.mean(0)) / values.std(0).clamp_min(1e-300)


def mean_greg(codes: Tensor) -> float:
    return sum(float(greg(block)) * len(block) for block in blocks(codes)) / len(codes)


def theorem_bound(greg_value: float, dimensions: int) -> float:
    """Theorem 1's bound for a projection to l = 1 dimension, averaged over the codes.

    It is C(l)·e(l)·β with C(1) = 42 + 16, e(1) = √s and β = GReg / √m. The paper prints C(m), but
    the constant belongs to the projected dimension. It bounds a difference of probabilities, so at
    1 or more it says nothing.
    """
    return 58 * SPARSITY**0.5 * greg_value / dimensions**0.5
