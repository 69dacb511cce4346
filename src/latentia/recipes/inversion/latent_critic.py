"""e4e's latent critic, which keeps an encoder's rows where the prior's codes lie."""

import torch
from torch import Tensor, nn
from torch.optim import Adam

from latentia.losses import logistic_loss, r1_penalty
from latentia.networks.critics import LatentCritic
from latentia.training.recipe import Phase, Terms

_POOL, _R1_EVERY, _R1_GAMMA, _LEARNING_RATE = 50, 16, 10, 2e-5


class Pool(nn.Module):
    """Once full, swaps half of what passes through for something seen earlier."""

    kept: Tensor
    filled: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("kept", torch.zeros(_POOL, size))
        self.register_buffer("filled", torch.tensor(0))

    def forward(self, vectors: Tensor) -> Tensor:
        passed = vectors.detach().clone()
        for index, vector in enumerate(vectors.detach()):
            if self.filled < _POOL:
                self.kept[self.filled] = vector
                self.filled += 1
            elif torch.rand(()) < 0.5:
                slot = int(torch.randint(_POOL, ()))
                passed[index] = self.kept[slot]
                self.kept[slot] = vector
        return passed


class LatentJudge(nn.Module):
    """The critic, its pools and its phases. Its turns follow the encoder's, on the same codes."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.critic = LatentCritic(size)
        self.real_pool, self.made_pool = Pool(size), Pool(size)
        self._real = self._made = torch.empty(0)

    def phases(self, stop: int | None) -> list[Phase]:
        optimizer = Adam(self.critic.parameters(), _LEARNING_RATE)
        return [
            Phase("critic", optimizer, self._loss, stop=stop),
            Phase("critic", optimizer, self._r1_loss, _R1_EVERY, stop=stop),
        ]

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        """The encoder's loss for its active rows, (B, rows, D), beside the prior's, (B, D)."""
        picked = rows[torch.arange(len(rows)), torch.randint(rows.shape[1], (len(rows),))]
        self._real, self._made = self.real_pool(real), self.made_pool(picked)
        return logistic_loss(self.critic(rows), real=True)

    def _loss(self, images: Tensor, step: int) -> Terms:
        return {
            "real": logistic_loss(self.critic(self._real), real=True),
            "made": logistic_loss(self.critic(self._made), real=False),
        }

    def _r1_loss(self, images: Tensor, step: int) -> Terms:
        return {"r1": _R1_GAMMA * _R1_EVERY * r1_penalty(self.critic, self._real)}
