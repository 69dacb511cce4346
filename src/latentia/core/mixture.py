"""A mixture of Gaussians over latents. One Gaussian is a mixture too."""

import torch
from torch import Tensor, nn

from latentia.core.config import MixtureShape
from latentia.core.flow import Flow


class Mixture(nn.Module):
    """Covariances are kept as factors, so singular ones sample like any other.

    Component k has the covariance FₖᵀFₖ + SᵀS for `factors` F and `shared` S. The kind
    "standard" has none of these, and is N(0, I). The kind "flow" has one component, whose noise
    a learnt flow moves first.
    """

    def __init__(self, shape: MixtureShape, dimensions: int) -> None:
        super().__init__()
        self.shape = shape
        self.weights = nn.Buffer(torch.ones(shape.components) / shape.components)
        self.means = nn.Buffer(torch.zeros(shape.components, dimensions))
        self.factors = nn.Buffer(torch.zeros(shape.components, shape.rank, dimensions))
        self.shared = nn.Buffer(torch.zeros(shape.shared, dimensions))
        self.flow = Flow(shape.rank).requires_grad_(False) if shape.kind == "flow" else None

    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        """Vectors, (count, D), pulled towards the overall mean by a `truncation` below 1."""

        def noise(width: int) -> Tensor:
            return torch.randn(count, width, generator=rng).to(self.means)

        if self.shape.kind == "standard":
            return truncation * noise(self.means.shape[1])
        picks = torch.multinomial(self.weights.cpu(), count, True, generator=rng)
        own = noise(self.shape.rank)
        own = self.flow(own) if self.flow else own
        drawn = self.means[picks] + noise(self.shape.shared) @ self.shared
        for component in picks.unique().tolist():
            drawn[picks == component] += own[picks == component] @ self.factors[component]
        return (self.weights @ self.means).lerp(drawn, truncation)
