"""e4e's latent critic, which keeps an encoder's rows where the prior's codes lie."""

import torch
from torch import Tensor, nn

from latentia.losses import logistic_loss
from latentia.networks.critics import LatentCritic
from latentia.recipes.inversion.judge import Judge

_POOL = 50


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


class LatentJudge(Judge):
    def __init__(self, size: int) -> None:
        super().__init__("critic", learning_rate=2e-5, r1_gamma=10)
        self.critic = LatentCritic(size)
        self.real_pool, self.made_pool = Pool(size), Pool(size)

    @property
    def network(self) -> nn.Module:
        return self.critic

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        """The encoder's loss for its active rows, (B, rows, D), beside the prior's, (B, D)."""
        picked = rows[torch.arange(len(rows)), torch.randint(rows.shape[1], (len(rows),))]
        self.real, self.made = self.real_pool(real), self.made_pool(picked)
        return logistic_loss(self.critic(rows), real=True)
