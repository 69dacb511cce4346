"""Losses that pull codes towards N(0, I), and so fix their mean and covariance too."""

import torch
from torch import Tensor

from latentia.losses.batch import as_rows, with_other_processes

_KERNEL_SCALES = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """A VAE's KL term: summed over each code, averaged over the batch."""
    mean, log_variance = as_rows(mean), as_rows(log_variance)
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2


def mmd_loss(latent: Tensor) -> Tensor:
    """The unbiased squared MMD from fresh normal draws, as in WAE (Tolstikhin et al., 2018).

    The kernel is C / (C + |x − y|²), summed over seven multiples of C = 2D.
    """
    codes = with_other_processes(as_rows(latent))
    count, width = codes.shape
    if count < 2:
        raise ValueError(f"the MMD needs 2 or more codes, not {count}")
    with torch.autocast(codes.device.type, enabled=False):
        both = torch.cat((codes, torch.randn_like(codes)))
        products = both @ both.T
        lengths = products.diagonal()
        squares = (lengths + lengths[:, None] - 2 * products).relu() / (2 * width)
        kernel = torch.stack([scale / (scale + squares) for scale in _KERNEL_SCALES]).sum(0)
        within = kernel[:count, :count].sum() + kernel[count:, count:].sum() - kernel.trace()
        return within / (count * (count - 1)) - 2 * kernel[:count, count:].mean()


def sigreg(latent: Tensor, directions: int = 256) -> Tensor:
    """SIGReg (Balestriero and LeCun, 2025): the Epps-Pulley statistic along random directions.

        B ∫ |φ(t) − exp(−t²/2)|² exp(−t²/2) dt, for a projection's characteristic function φ

    Standard normal codes score about 1.06 at any batch size B.
    """
    codes = with_other_processes(as_rows(latent))
    with torch.autocast(codes.device.type, enabled=False):
        axes = torch.randn(codes.shape[1], directions).to(codes)
        # The integrand is even and vanishes at zero, so the positive half is enough.
        step = 0.375
        t = step * torch.arange(1, 9).to(codes)
        angles = (codes @ (axes / axes.norm(dim=0)))[..., None] * t
        normal = (-t.square() / 2).exp()
        gaps = (angles.cos().mean(0) - normal).square() + angles.sin().mean(0).square()
        return len(codes) * 2 * step * (gaps * normal).sum(1).mean()
