"""A flow from one Gaussian to a set of codes (Lipman et al., 2023; Liu et al., 2023)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Stored priors have these sizes.
_WIDTH, _BLOCKS, _FREQUENCIES, _STEPS = 256, 3, 8, 16


class Flow(nn.Module):
    """The velocity along the arc cos θ · noise + sin θ · code, for codes that are whitened.

    On that way Gaussian codes need no velocity, so the untrained flow is the one Gaussian.
    It reads each axis at the size in `scales`, so that the wide ones count most.
    """

    def __init__(self, axes: int) -> None:
        super().__init__()
        self.scales = nn.Buffer(torch.ones(axes))
        self.enter = nn.Linear(axes + 2 * _FREQUENCIES, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(_WIDTH),
                nn.Linear(_WIDTH, _WIDTH),
                nn.SiLU(),
                nn.Linear(_WIDTH, _WIDTH),
            )
            for _ in range(_BLOCKS)
        )
        self.leave = nn.Linear(_WIDTH, axes, bias=False)
        nn.init.zeros_(self.leave.weight)

    def _velocity(self, x: Tensor, t: Tensor) -> Tensor:
        angles = t * torch.arange(1, _FREQUENCIES + 1, device=x.device) * (torch.pi / 2)
        hidden = self.enter(torch.cat((x * self.scales, angles.sin(), angles.cos()), 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(F.silu(hidden))

    def loss(self, codes: Tensor, rng: torch.Generator) -> Tensor:
        """The squared error of the velocity, at a random time on each code's way."""
        t = torch.randn(len(codes), 1, generator=rng).sigmoid()
        noise = torch.randn(codes.shape, generator=rng)
        sin, cos = (t * torch.pi / 2).sin(), (t * torch.pi / 2).cos()
        error = self._velocity(cos * noise + sin * codes, t) - (cos * codes - sin * noise)
        return (error * self.scales).square().mean()

    def forward(self, noise: Tensor) -> Tensor:
        """The codes at which this noise arrives, by the midpoint rule."""
        x, step = noise, torch.pi / 2 / _STEPS
        for start in torch.arange(_STEPS).to(x) / _STEPS:
            t = start.expand(len(x), 1)
            x = x + step * self._velocity(x + step / 2 * self._velocity(x, t), t + 0.5 / _STEPS)
        return x
