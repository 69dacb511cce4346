"""From noise to codes: StyleGAN2's mapping network, or a Gaussian in its place."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.layers import EqualisedLinear, activate, unit_rms


class MappingNetwork(nn.Module):
    """Maps noise, a class label or both to a vector. The discriminator uses the label alone."""

    def __init__(self, size: int, layers: int, classes: int = 0, *, noise: bool = True) -> None:
        super().__init__()
        self.classes = classes
        self.embed = EqualisedLinear(classes, size) if classes else None
        first = size * (noise + bool(classes))
        self.layers = nn.ModuleList(
            EqualisedLinear(size if index else first, size, pace=0.01) for index in range(layers)
        )

    def forward(self, z: Tensor | None, labels: Tensor | None = None) -> Tensor:
        """(B, size) noise and (B,) class numbers to (B, size)."""
        parts = [] if z is None else [unit_rms(z)]
        if self.embed is not None:
            if labels is None:
                raise ValueError("a class-conditional network needs labels")
            parts.append(unit_rms(self.embed(F.one_hot(labels, self.classes).float())))
        x = torch.cat(parts, 1)
        for layer in self.layers:
            x = activate(layer(x))
        return x


class GaussianMapping(nn.Module):
    """Colours noise with a stored covariance. Its codes have mean zero."""

    covariance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("covariance", torch.eye(size))

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        # The ridge keeps the factor defined when some direction has no spread.
        ridge = 1e-4 * torch.eye(len(self.covariance), device=z.device)
        return z @ torch.linalg.cholesky(self.covariance + ridge).T
