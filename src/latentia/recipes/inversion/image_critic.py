"""HyperInverter's adversarial loss on whole reconstructions."""

from torch import Tensor, nn

from latentia.config.training import EncoderRun
from latentia.losses import logistic_loss
from latentia.networks.discriminator import Discriminator
from latentia.networks.layers import resize
from latentia.recipes.inversion.judge import Judge


class ImageJudge(Judge):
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
