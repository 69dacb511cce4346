"""Losses on W+ codes."""

import torch
from torch import Tensor


def offset_loss(latent: Tensor) -> Tensor:
    """e4e's pull towards W: each row's distance from row 0, summed, then averaged over the batch.

    Args:
        latent: Codes, (B, rows, D).
    """
    return torch.linalg.vector_norm(latent[:, 1:] - latent[:, :1], dim=2).sum(1).mean()
