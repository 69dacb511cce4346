"""From noise to codes: StyleGAN2's mapping network, or a Gaussian in its place."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.layers import EqualisedLinear, activate, unit_rms


class MappingNetwork(nn.Module):
    """Maps noise, a class label or both to a vector. The discriminator uses the label alone."""

    def __init__(
        self, sizes: Sequence[int], classes: int = 0, label_size: int = 0, joint: bool = False
    ) -> None:
        """`sizes` are those of the noise and of each layer's output."""
        super().__init__()
        self.classes, self.joint = classes, joint
        self.embed = EqualisedLinear(classes, label_size) if classes else None
        sizes = (sizes[0] + (label_size if classes else 0), *sizes[1:])
        self.layers = nn.ModuleList(
            EqualisedLinear(*pair, lr_multiplier=0.01) for pair in pairwise(sizes)
        )

    def forward(self, z: Tensor | None, labels: Tensor | None = None) -> Tensor:
        """Noise, (B, size), and class numbers, (B,), to vectors."""
        parts = [] if z is None else [z]
        if self.embed is not None:
            if labels is None:
                raise ValueError("a class-conditional network needs labels")
            parts.append(self.embed(F.one_hot(labels, self.classes).float()))
        x = unit_rms(torch.cat(parts, 1)) if self.joint else torch.cat([*map(unit_rms, parts)], 1)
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
