"""The edits that manipulation inversion trains on: usual ones, random ones and the worst ones.

Equations and sections are those of the manipulation-inversion paper.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

# From a batch of offsets to ψ, each one's squared error in the latent (Eq. 8), (B,).
Error = Callable[[Tensor], Tensor]


def usual_edits(
    codes: Tensor, count: int, strength: float, directions: Tensor | None = None
) -> Tensor:
    """Edits like those that people make: along the codes' spread, by a few of its deviations.

    Each lies along a draw from the codes' Gaussian, or with even odds along one of `directions`.

    Args:
        codes: (N, ...), two or more.
        strength: Lengths are uniform up to this many standard deviations, either way.
        directions: (K, ...), each one standard deviation long.
    """
    flat = codes.flatten(1)
    # A draw leans towards the codes that it is made of, so others must give its deviation.
    some, others = (flat[::2], flat[1::2]) if len(flat) >= 4 else (flat, flat)
    units = F.normalize(torch.randn(count, len(some)).to(codes) @ (some - some.mean(0)), dim=1)
    edits = units * (units @ others.T).std(1, keepdim=True)
    if directions is not None and len(directions):
        named = directions.flatten(1).to(codes)[torch.randint(len(directions), (count,))]
        edits = torch.where(torch.rand(count, 1).to(codes) < 0.5, named, edits)
    lengths = strength * (2 * torch.rand(count, 1).to(codes) - 1)
    return (lengths * edits).view(count, *codes.shape[1:])


def _unit(vectors: Tensor, otherwise: Tensor | None = None) -> Tensor:
    lengths = vectors.flatten(1).norm(dim=1).view(-1, *[1] * (vectors.ndim - 1))
    return torch.where(lengths > 0, vectors / lengths, vectors if otherwise is None else otherwise)


def _slope(score: Error, offsets: Tensor) -> Tensor:
    with torch.enable_grad():
        offsets = offsets.detach().requires_grad_()
        return torch.autograd.grad(score(offsets).sum(), offsets)[0]


def random_edits(error: Error, like: Tensor, length: float, steps: int = 0) -> Tensor:
    """Offsets shaped as `like`, uniform on the sphere of this `length` (Eq. 1)."""
    return length * _unit(torch.randn_like(like))


def power_iteration(error: Error, like: Tensor, length: float, steps: int = 1) -> Tensor:
    """The published search (section 4.3): the leading eigenvector of D's Hessian at zero.

    D(v) is (ψ(v) − ψ(0))². Its Hessian has rank one, so this finds ψ's gradient at zero, with a
    sign that the random start decides: half of the offsets lead downhill.
    """
    with torch.no_grad():
        resting = error(torch.zeros_like(like))
    heading = _unit(torch.randn_like(like))
    for _ in range(steps):
        # Near zero, D's gradient is its Hessian times the offset.
        product = _slope(lambda x: (error(x) - resting).square(), 0.01 * length * heading)
        heading = _unit(product, heading)
    return length * heading


def ascent(error: Error, like: Tensor, length: float, steps: int = 1) -> Tensor:
    """Our search for Eq. 7's maximum: from zero, go to the sphere along ψ's gradient; repeat."""
    offsets = torch.zeros_like(like)
    for _ in range(steps):
        offsets = length * _unit(_slope(error, offsets), _unit(torch.randn_like(like)))
    return offsets


SEARCHES = {"random": random_edits, "power": power_iteration, "ascent": ascent}
