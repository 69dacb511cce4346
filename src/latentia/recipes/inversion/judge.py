"""A critic that learns beside an encoder."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.optim import Adam

from latentia.losses import logistic_loss, r1_penalty
from latentia.training.recipe import Phase, Terms

_R1_EVERY = 16


class Judge(nn.Module, ABC):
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
