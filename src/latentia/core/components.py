"""Principal components."""

import torch
from torch import Tensor


def principal_axes(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The unit axes of (N, D) as rows, and the spread along each, widest first."""
    centred = (vectors - vectors.mean(0)).double()
    _, singular, axes = torch.linalg.svd(centred, full_matrices=False)
    kept = singular > 1e-4 * singular[0]
    # An axis's sign is arbitrary, so fix it: its largest entry is positive.
    axes = axes * axes.gather(1, axes.abs().argmax(1, keepdim=True)).sign()
    return axes[kept].float(), (singular[kept] / (len(vectors) - 1) ** 0.5).float()
