"""Losses on the shape of each code's own entries: the Gaussian-regulariser paper's three.

They never compare one code with another, so they cannot tell how codes are distributed.
"""

import torch
from torch import Tensor

from latentia.losses.batch import as_rows


def _unit_peak(values: Tensor) -> tuple[Tensor, Tensor]:
    """Rows scaled to a largest magnitude of 1, which keeps powers in range, and which had one."""
    peak = values.abs().amax(1, keepdim=True).detach()
    # A NaN counts as a peak, so that it reaches the loss.
    alive = peak != 0
    return torch.where(alive, values / torch.where(alive, peak, 1.0), 1.0), alive[:, 0]


def greg(latent: Tensor) -> Tensor:
    """Penalise codes whose energy sits in a few coordinates (Gaussian-regulariser paper, Eq. 5).

        mean(|z|³) / mean(z²)^1.5 per code, averaged over the batch

    Gaussian codes score about 1.60, and equal magnitudes score 1, as does an all-zero code. So this
    is no normality test: encoders lower it by moving the mean.

    Args:
        latent: Codes, (B, ...).
    """
    size = _unit_peak(as_rows(latent))[0].abs()
    return (size.pow(3).mean(1) / size.square().mean(1).pow(1.5)).mean()


def _squared_excess(latent: Tensor, order: int, gaussian: float) -> Tensor:
    rows = as_rows(latent)
    # Taking the first entry off leaves a constant code exactly zero, however its mean rounds.
    rows = rows - rows[:, :1]
    centred, varies = _unit_peak(rows - rows.mean(1, keepdim=True))
    moment = centred.pow(order).mean(1) / centred.square().mean(1).pow(order / 2)
    return ((moment - gaussian).square() * varies).mean()


def skewness_loss(latent: Tensor) -> Tensor:
    """The squared skewness of each code's entries, averaged: our reading of the loss "skew"."""
    return _squared_excess(latent, 3, 0)


def kurtosis_loss(latent: Tensor) -> Tensor:
    """The squared excess kurtosis of each code's entries, averaged over the batch."""
    return _squared_excess(latent, 4, 3)
