"""A loss that aims at a Gaussian of any mean and covariance.

Mix the centred codes of a batch by a random rotation. The result, a *twin*, has exactly the batch's
mean and covariance, and looks Gaussian whatever the codes are. If the codes are Gaussian, batch and
twin even have the same distribution. So any score of the batch, minus the same score of its twins,
is zero on average for every Gaussian, and gives an encoder no reason to change the mean or the
covariance. Everything runs on the batch's Gram matrix, so the latent may be far larger than the
batch.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.losses.batch import as_rows, with_other_processes

# The weights suit a mean squared error on pixels in [-1, 1].
_CROWDING, _RADII, _TAILS = 0.001, 0.0015, 0.0015
# Whitening stops at these multiples of a typical axis's variance. They part the leading, the middle
# and the trailing axes.
_RIDGES = 10.0, 1.0, 0.1
# Crowding mostly spares the leading axes, whose tails it would make too light.
_SPARED = 0.8
_AXES_PER_BANDWIDTH = 12
# Fewer axes count as this many. A narrower kernel would reward outliers for being alone.
_FEW_AXES = 8
# An empty axis counts with this share of the mean variance.
_EMPTY = 0.01
# The cost is cubic in the codes that are judged together, so larger batches are split.
_GROUP = 128
# Three codes whiten to the same triangle, whatever they are.
_FEWEST = 4


def gaussian_loss(latent: Tensor) -> Tensor:
    """How much less Gaussian a batch is than its twins. It is already weighted.

    It compares the codes' sorted Mahalanobis radii along the leading axes, how crowded they are
    along the middle ones, and their kurtosis along the trailing ones. The value is random, and
    tails lighter than a Gaussian's can take it a little below zero. It needs about 16 codes to see
    anything; for smaller batches use `GaussianLoss`. Fewer than 4 are refused.

    Args:
        latent: Codes, (B, ...). Under torch.distributed, all processes' codes count as one batch.
    """
    return _of_rows(with_other_processes(as_rows(latent)))


class GaussianLoss(nn.Module):
    """`gaussian_loss` on a batch together with the `memory` codes that came before it.

    It is zero until the memory is full. The memory is a buffer, which only training mode updates.
    """

    codes: Tensor
    seen: Tensor

    def __init__(self, latent_shape: int | tuple[int, ...], memory: int = 56) -> None:
        super().__init__()
        width = latent_shape if isinstance(latent_shape, int) else math.prod(latent_shape)
        self.register_buffer("codes", torch.zeros(memory, width))
        self.register_buffer("seen", torch.tensor(0))

    def forward(self, latent: Tensor) -> Tensor:
        new = with_other_processes(as_rows(latent))
        # Only the new codes can move, so they stand in for all of them.
        boosted = new.detach() + (new - new.detach()) * (1 + len(self.codes) / len(new))
        rows = torch.cat((boosted, self.codes.to(new)))
        loss = _of_rows(rows) * (self.seen >= len(self.codes))
        if self.training:
            # An overflowed step, which a gradient scaler skips, must not spoil the next ones.
            fresh = rows.detach()[: len(self.codes)]
            self.codes.copy_(torch.where(fresh.isfinite().all(), fresh, self.codes))
            self.seen += len(new)
        return loss


def _of_rows(rows: Tensor) -> Tensor:
    if len(rows) < _FEWEST:
        raise ValueError(
            f"the Gaussian loss needs {_FEWEST} or more codes, not {len(rows)}; for small batches "
            "use GaussianLoss, whose memory adds the codes of earlier steps"
        )
    groups = -(-len(rows) // _GROUP)
    with torch.autocast(rows.device.type, enabled=False):
        return torch.stack([_of_group(rows[start::groups]) for start in range(groups)]).mean()


def _of_group(rows: Tensor) -> Tensor:
    count = len(rows)
    frames = _frames(count, rows)
    shifted = rows - rows[0].detach()
    contrasts = frames[0].T @ (shifted / shifted.detach().abs().amax().clamp_min(1e-20))
    gram, eye = contrasts @ contrasts.T, rows.new_ones(count - 1).diag()
    # A typical axis's variance is the geometric mean. Were it the plain mean, an encoder would
    # stretch one axis until the others fell below the ridges.
    mean = gram.trace().clamp_min(1e-6) / (count - 1)
    factor = torch.linalg.cholesky_ex(gram / mean + _EMPTY * eye)[0]
    typical = mean * (2 * factor.diagonal().log().mean()).exp()
    ridges = torch.stack([rows.new_full((1, 1), ridge) for ridge in _RIDGES])
    # The Gram matrices of the whitened codes, over their count.
    leading, most, whole = eye - ridges * torch.linalg.inv_ex(gram / typical + ridges * eye)[0]
    return (
        _CROWDING * _crowding(frames, most - _SPARED * leading)
        + _RADII * _radii_gap(frames, leading)
        + _TAILS * _tails(frames, whole - most, whole)
    )


def _beyond_twins(scores: Tensor) -> Tensor:
    return scores[0] - scores[1:].mean()


def _crowding(frames: Tensor, gram: Tensor) -> Tensor:
    """A kernel estimate of the negentropy."""
    count = frames.shape[1]
    bandwidth = gram.trace().clamp_min(_FEW_AXES) / _AXES_PER_BANDWIDTH
    products = frames @ (gram * (count / bandwidth)) @ frames.mT
    # The log of the kernel is x·y − |x|²/2 − |y|²/2, and a code is not its own neighbour.
    halves = products.diagonal(dim1=1, dim2=2) / 2
    others = (products - halves[:, None]).masked_fill(gram.new_ones(count).diag() > 0, -torch.inf)
    return _beyond_twins((others.logsumexp(2) - halves).mean(1))


def _radii(frames: Tensor, gram: Tensor, whitened: Tensor) -> Tensor:
    """Each code's squared radius along the axes of `gram`, under the covariance of the others."""
    part, leverage = (((frames @ x) * frames).sum(2).relu() for x in (gram, whitened))
    return part / (1 - 1 / frames.shape[1] - leverage).clamp_min(1e-5)


def _radii_gap(frames: Tensor, gram: Tensor) -> Tensor:
    """It grows for tails that are too light as for those that are too heavy."""
    radii = _radii(frames, gram, gram)
    own, first, second = (radii + 0.1 * radii.mean() + 1e-4).log().sort(1).values
    # Two twins tell how much of the gap is chance.
    gap = (own - (first + second) / 2).square() - 0.75 * (first - second).square()
    return gram.trace().clamp_min(_FEW_AXES) * gap.mean()


def _tails(frames: Tensor, gram: Tensor, whitened: Tensor) -> Tensor:
    """The logarithm of Mardia's kurtosis. Unlike a squared gap, it still pulls when near zero."""
    radii = _radii(frames, gram, whitened) + 1e-4
    return gram.trace() * _beyond_twins((radii.square().mean(1) / radii.mean(1).square()).log())


def _frames(count: int, like: Tensor) -> Tensor:
    """Three orthonormal bases of the vectors that sum to zero, (3, count, count − 1).

    The first, a fixed reflection, takes the codes apart and puts them together again. The other two
    are random, and make twins.
    """
    mirror = like.new_full((count, 1), count**-0.5)
    mirror[0] += 1
    fixed = like.new_ones(count).diag() - mirror * mirror.T / mirror[0]
    draws = F.pad(torch.randn(2, count, count - 1, device=like.device), (1, 0), value=1.0)
    basis, triangle = torch.linalg.qr(draws.to(like))
    random = basis * triangle.diagonal(dim1=1, dim2=2).sign()[:, None]
    return torch.cat((fixed[None, :, 1:], random[..., 1:]))
