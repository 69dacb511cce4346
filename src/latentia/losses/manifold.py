"""The statistical manifold of the manipulation-inversion paper (Eqs. 2 to 6), without matrices."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

Map = Callable[[Tensor], Tensor]


def inner(first: Tensor, second: Tensor) -> Tensor:
    """Each item's dot product, shaped to multiply the items."""
    return (first * second).sum(tuple(range(1, first.ndim)), keepdim=True)


def conjugate_gradient(operator: Map, target: Tensor, steps: int) -> Tensor:
    """Solve `operator(x) = target` for each item, given symmetric positive definite operators."""
    solution, residual, heading = torch.zeros_like(target), target, target
    size = inner(residual, residual)
    solved = size * torch.finfo(target.dtype).eps ** 2
    for _ in range(steps):
        product = operator(heading)
        curvature = inner(heading, product)
        going = (size > solved) & (curvature > 0)
        if not going.any():
            break
        length = torch.where(going, size / curvature, 0)
        solution, residual = solution + length * heading, residual - length * product
        size, before = inner(residual, residual), size
        heading = residual + torch.where(going, size / before, 0) * heading
    return solution


def unit_rows(directions: Tensor | None, like: Tensor) -> Tensor:
    """The semantic matrix S, (K, D), for latents shaped as `like`. With no directions K is 0."""
    if directions is None:
        return like.new_zeros(0, like[0].numel())
    return torch.nn.functional.normalize(directions.to(like).flatten(1), dim=1)


class Manifold:
    """The Gaussian N(w, SᵀS + JᵀJ) around each code w of a batch.

    J is the generator's Jacobian at w. The generator runs once, and each product with J or Jᵀ
    costs about as much again. Results carry no gradient.

    Args:
        generator: From latents to images. An image must not depend on the rest of its batch.
        latent: (B, ...).
        directions: (K, ...), of any length; they become the unit rows of S.
    """

    def __init__(self, generator: Map, latent: Tensor, directions: Tensor | None = None) -> None:
        self.latent, self.rows = latent.detach(), unit_rows(directions, latent)
        self._input = latent.detach().requires_grad_()
        with torch.enable_grad():
            self._output = generator(self._input)
        self.images = self._output.detach()

    def pull(self, change: Tensor) -> Tensor:
        """Jᵀ times a change of the images."""
        return torch.autograd.grad(self._output, self._input, change, retain_graph=True)[0]

    @cached_property
    def _transpose(self) -> tuple[Tensor, Tensor]:
        probe = torch.zeros_like(self.images, requires_grad=True)
        with torch.enable_grad():
            (pulled,) = torch.autograd.grad(self._output, self._input, probe, create_graph=True)
        return pulled, probe

    def push(self, step: Tensor) -> Tensor:
        """J times a step of the latents. Jᵀ is linear, and its own derivative is J."""
        return torch.autograd.grad(*self._transpose, step, retain_graph=True)[0]

    def semantic(self, step: Tensor) -> Tensor:
        """SᵀS times a step."""
        return (step.flatten(1) @ self.rows.T @ self.rows).view_as(step)

    def gradient(self, euclidean: Tensor) -> Tensor:
        """The Riemannian gradient, (SᵀS + JᵀJ) times the Euclidean one (Eq. 6)."""
        return self.semantic(euclidean) + self.pull(self.push(euclidean))

    def solve(self, vector: Tensor, damping: Tensor | float = 0.0, steps: int = 20) -> Tensor:
        """(SᵀS + JᵀJ + damping)⁻¹ times a vector. Without damping, that may not exist."""
        return conjugate_gradient(lambda x: self.gradient(x) + damping * x, vector, steps)

    def squared_length(self, step: Tensor, damping: float = 0.0, steps: int = 20) -> Tensor:
        """The metric ds² of Eq. 3, (B,)."""
        return inner(step, self.solve(step, damping, steps)).flatten()

    def sample(self) -> Tensor:
        """One draw from each code's factor model, w + Sᵀn + Jᵀη (Eq. 2)."""
        factors = torch.randn(len(self.latent), len(self.rows)).to(self.rows)
        nuisance = self.pull(torch.randn_like(self.images))
        return self.latent + (factors @ self.rows).view_as(self.latent) + nuisance
