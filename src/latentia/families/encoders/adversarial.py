"""A critic that learns beside an encoder."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.optim import Adam

from latentia.families.encoders.runs import EncoderRun
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.losses import logistic_loss, r1_penalty
from latentia.networks.layers import resize
from latentia.training.recipe import Phase, Terms

_R1_EVERY = 16


class AdversarialLoss(nn.Module, ABC):
    """Its turns follow the encoder's, on the `real` and `made` things that `forward` has kept."""

    def __init__(self, name: str, learning_rate: float, r1_gamma: float) -> None:
        super().__init__()
        self.name, self.learning_rate, self.r1_gamma = name, learning_rate, r1_gamma
        self.real = self.made = torch.empty(0)

    @property
    @abstractmethod
    def network(self) -> nn.Module: ...

    def phases(self, start: int = 0, stop: int | None = None) -> list[Phase]:
        optimizer = Adam(self.network.parameters(), self.learning_rate)
        return [
            Phase(self.name, optimizer, self._loss, start=start, stop=stop),
            Phase(self.name, optimizer, self._r1_loss, _R1_EVERY, start, stop),
        ]

    def _loss(self, images: Tensor, step: int) -> Terms:
        return {
            "real": logistic_loss(self.network(self.real), real=True),
            "made": logistic_loss(self.network(self.made), real=False),
        }

    def _r1_loss(self, images: Tensor, step: int) -> Terms:
        return {"r1": self.r1_gamma * _R1_EVERY * r1_penalty(self.network, self.real)}


class ImageAdversarialLoss(AdversarialLoss):
    def __init__(self, run: EncoderRun, discriminator: Discriminator) -> None:
        super().__init__("discriminator", 1e-4, run.r1_gamma)
        self.discriminator = discriminator

    @property
    def network(self) -> nn.Module:
        return self.discriminator

    def forward(self, made: Tensor, real: Tensor) -> Tensor:
        """The encoder's loss for its full-size pictures."""
        self.real, self.made = resize(real, made.shape[-1]), made.detach()
        return logistic_loss(self.discriminator(made), real=True)


class LatentCritic(nn.Sequential):
    """e4e's discriminator between mapped codes and an encoder's rows."""

    def __init__(self, size: int) -> None:
        hidden = [layer for _ in range(3) for layer in (nn.Linear(size, size), nn.LeakyReLU(0.2))]
        super().__init__(*hidden, nn.Linear(size, 1))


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


class LatentAdversarialLoss(AdversarialLoss):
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
