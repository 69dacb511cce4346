"""A prior over a grid of codes, which learns to fill in hidden ones.

It reveals many codes at a time, in random order, so a sample takes a few passes at any size where
a PixelCNN takes one for every code.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.layers import average_pool

_ROUNDS = 16


class Block(nn.Module):
    """A 3-by-3 step for the neighbours, and a mix of all places for the layout."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.coarse = min(side, 8)
        self.norm = nn.GroupNorm(1, width)
        self.near = nn.Conv2d(width, width, 3, padding=1)
        self.far = nn.Linear(self.coarse**2, self.coarse**2)
        self.out = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        pooled = average_pool(normed, self.coarse)
        far = F.interpolate(self.far(pooled.flatten(2)).view(pooled.shape), x.shape[2:])
        return x + self.out(F.gelu(self.near(normed) + far))


class TokenPrior(nn.Module):
    """Codes enter as their vectors, and logits are offsets from how often each code is used.

    So the prior follows a codebook that is still moving, and samples sensibly before it has learnt.

    Args:
        given: The channels of the map that it is conditioned on.
    """

    def __init__(
        self, codes: int, code_size: int, given: int, side: int, width: int, blocks: int
    ) -> None:
        super().__init__()
        self.side = side
        self.vectors = nn.Conv2d(code_size + given, width, 1, bias=False)
        self.hidden = nn.Parameter(torch.randn(width, 1, 1))
        self.places = nn.Parameter(0.3 * torch.randn(width, side, side))
        self.blocks = nn.Sequential(*(Block(width, side) for _ in range(blocks)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, codes + code_size + 1))
        nn.init.zeros_(self.head[1].get_parameter("weight"))
        nn.init.zeros_(self.head[1].get_parameter("bias"))

    def _logits(
        self,
        book: tuple[Tensor, Tensor],
        indices: Tensor,
        given: Tensor,
        hidden: Tensor,
        at: Tensor,
    ) -> Tensor:
        """The logits, (N, codes), at the places where `at` holds, given those not `hidden`."""
        vectors, shares = book
        centred = vectors - vectors.mean(0)
        vectors = centred / centred.std().clamp_min(1e-6)
        known = vectors[indices] * ~hidden[..., None]
        x = self.vectors(torch.cat((known.movedim(3, 1), given), 1))
        x = self.blocks(x + self.places + self.hidden * hidden[:, None])
        # Beside a logit for each code, the head gives a Gaussian bump over the vectors. That is
        # learnt far sooner, as every code near the right one gains from it.
        basis = torch.cat((vectors, -vectors.square().mean(1, keepdim=True)), 1)
        own, bump = self.head(x.movedim(1, 3)[at]).split([len(basis), basis.shape[1]], 1)
        return own.float() + (bump @ basis.T).float() + (shares + 1e-8).log()

    def loss(self, book: tuple[Tensor, Tensor], indices: Tensor, given: Tensor) -> Tensor:
        """The cross-entropy of a random part of the codes, (B, side, side), given the rest.

        Args:
            book: The codebook's vectors and shares.
        """
        draws = torch.rand(indices.shape, device=indices.device)
        share = (torch.rand_like(draws[:, :1, :1]) * math.pi / 2).cos()
        hidden = draws <= share.maximum(draws.amin((1, 2), keepdim=True))
        return F.cross_entropy(self._logits(book, indices, given, hidden, hidden), indices[hidden])

    def chances(self, count: int, rng: torch.Generator) -> Tensor:
        """All the randomness of `sample`: for the order of the places, and for their codes."""
        return torch.rand(2, count, self.side**2, generator=rng)

    def sample(
        self, book: tuple[Tensor, Tensor], given: Tensor, rng: torch.Generator, temperature: float
    ) -> Tensor:
        """Indices, (B, side, side). The first rounds, which settle the layout, reveal few."""
        shape, places = (len(given), self.side, self.side), self.side**2
        order, luck = self.chances(len(given), rng).to(given.device)
        turn, indices = order.argsort(1).view(shape), given.new_zeros(shape, dtype=torch.long)
        rounds, done = min(_ROUNDS, places), 0
        for number in range(1, rounds + 1):
            until = number + round((places - rounds) * (number / rounds) ** 2)
            now = (turn >= done) & (turn < until)
            logits = self._logits(book, indices, given, turn >= done, now)
            cumulative = (logits / max(temperature, 1e-4)).softmax(1).cumsum(1)
            indices[now] = (cumulative[:, :-1] <= luck.view(shape)[now][:, None]).sum(1)
            done = until
        return indices
