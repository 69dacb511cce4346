"""A loss on what a generator's samples lack as a set, which critics of single images miss."""

import torch
from torch import Tensor, nn

from latentia.core.processes import joined

# The real moments average over this many steps. The made ones must follow the generator.
_REAL_STEPS, _MADE_STEPS = 1000, 50


class RunningFrechet(nn.Module):
    """The Fréchet distance of made from real vectors, to second order, over the real variance.

    One batch is too few for a covariance. So running moments tell the gap, and the gradient goes
    through the batch's own.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        # Of the real vectors, and of the made ones.
        self.means = nn.Buffer(torch.zeros(2, width))
        self.covariances = nn.Buffer(torch.eye(width).repeat(2, 1, 1) / width)
        self.axes, self.variances = nn.Buffer(torch.eye(width)), nn.Buffer(torch.ones(width))
        self.seen = nn.Buffer(torch.zeros(()))

    def refresh(self) -> None:
        """Find the real vectors' principal axes again."""
        variances, axes = torch.linalg.eigh(self.covariances[0].cpu())
        self.variances.copy_(variances + 0.1 * variances.mean())
        self.axes.copy_(axes)

    def _moments(self, side: int, vectors: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """The running mean and covariance, with this batch and with its gradient."""
        rate, every = (1 / self.seen).clamp_min(1 / steps), joined(vectors.detach())
        mean = self.means[side].lerp_(every.mean(0), rate).clone()
        covariance = self.covariances[side].lerp_(
            (every - mean).T @ (every - mean) / len(every), rate
        )
        own_mean, own = vectors.mean(0), (vectors - mean).T @ (vectors - mean) / len(vectors)
        return mean + own_mean - own_mean.detach(), covariance + own - own.detach()

    def forward(self, made: Tensor, real: Tensor) -> Tensor:
        self.seen.add_(1)
        with torch.autocast(made.device.type, enabled=False):
            wanted_mean, wanted = self._moments(0, real.float(), _REAL_STEPS)
            mean, covariance = self._moments(1, made.float(), _MADE_STEPS)
            gaps = self.axes.T @ (covariance - wanted) @ self.axes
            spread = (gaps.square() / (self.variances + self.variances[:, None])).sum() / 2
            distance = (mean - wanted_mean).square().sum() + spread
            # Far from the real vectors, the second order overstates it.
            return (distance / wanted.diagonal().sum()).log1p()
