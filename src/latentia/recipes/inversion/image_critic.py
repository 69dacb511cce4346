"""HyperInverter's adversarial loss on whole reconstructions."""

import torch
from torch import Tensor, nn
from torch.optim import Adam

from latentia.config.training import EncoderRun
from latentia.losses import logistic_loss, r1_penalty
from latentia.networks.discriminator import Discriminator
from latentia.networks.layers import resize
from latentia.training.recipe import Phase, Terms

_R1_EVERY, _LEARNING_RATE = 16, 1e-4


class ImageJudge(nn.Module):
    """A discriminator and its phases. Its turns follow the encoder's, on the same pictures."""

    def __init__(self, run: EncoderRun, discriminator: Discriminator) -> None:
        super().__init__()
        self.run, self.discriminator = run, discriminator
        self._real = self._made = torch.empty(0)

    def phases(self) -> list[Phase]:
        optimizer = Adam(self.discriminator.parameters(), _LEARNING_RATE)
        start = self.run.adversarial_start
        return [
            Phase("discriminator", optimizer, self._loss, start=start),
            Phase("discriminator", optimizer, self._r1_loss, _R1_EVERY, start),
        ]

    def forward(self, made: Tensor, real: Tensor) -> Tensor:
        """The encoder's loss for its full-size pictures."""
        self._real, self._made = resize(real, made.shape[-1]), made.detach()
        return logistic_loss(self.discriminator(made), real=True)

    def _loss(self, images: Tensor, step: int) -> Terms:
        return {
            "real": logistic_loss(self.discriminator(self._real), real=True),
            "made": logistic_loss(self.discriminator(self._made), real=False),
        }

    def _r1_loss(self, images: Tensor, step: int) -> Terms:
        return {"r1": self.run.r1_gamma * _R1_EVERY * r1_penalty(self.discriminator, self._real)}
