"""A StyleGAN2 generator on a small budget.

A plain GAN spends its first million images finding out what the data look like. Here a helper
encoder tells it: the generator first learns to reconstruct, as an autoencoder's decoder. Then
half of each batch is drawn from a Gaussian with the codes' covariance, and critics on a frozen
ResNet's features make both halves sharp.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam

from latentia.core.processes import joined
from latentia.families.stylegan2.config import GeneratorRun, Guided
from latentia.families.stylegan2.mapping import GaussianMapping
from latentia.families.stylegan2.model import StyleGAN2
from latentia.families.stylegan2.recipe import GeneratorRecipe
from latentia.networks.fast.conv import Conv
from latentia.networks.layers import BatchNorm
from latentia.networks.pretrained import ResNetFeatures
from latentia.training.critics import FeatureCritics
from latentia.training.recipe import Phase, Terms
from latentia.training.regulariser import RegulariserTerm


class Guide(nn.Sequential):
    """Encodes images to standardised vectors, to show a young generator where images lie."""

    def __init__(self, size: int, latent_size: int) -> None:
        layers: list[nn.Module] = []
        inputs = 3
        for level in range(size.bit_length() - 3):
            width = min(32 << level, 256)
            conv = Conv(inputs, width, 4, 2, 1, bias=False)
            layers += [conv, BatchNorm(width), nn.LeakyReLU(0.2)]
            inputs = width
        head = nn.Linear(inputs * (size >> size.bit_length() - 3) ** 2, latent_size)
        super().__init__(*layers, nn.Flatten(), head, nn.BatchNorm1d(latent_size, affine=False))


class GuidedRecipe(GeneratorRecipe):
    """The guide and the critics read pictures of this `side`."""

    def __init__(self, run: GeneratorRun, method: Guided, side: int) -> None:
        super().__init__(run)
        self.method, self.side = method, side
        # From a loud start, the quickest way to lower the loss is to silence the fine layers.
        with torch.no_grad():
            for rgb in self.generator.synthesis.rgbs:
                rgb.get_parameter("weight").mul_(0.1)
        self.guide = Guide(side, run.generator.latent_size)
        width, kept = run.generator.latent_size, max(run.batch_size // 2, 2)
        self.regulariser = RegulariserTerm(method.regulariser, (width,), kept)
        self.critics = FeatureCritics()
        self.features = ResNetFeatures(method.perceptual_file)
        self._pretrained = False
        # The step's root of the prior's covariance, and the share that its batch gets in that.
        self._root = nn.Buffer(torch.eye(width), persistent=False)
        self._share = nn.Buffer(torch.zeros(()), persistent=False)

    def start_from(self, base: StyleGAN2) -> None:
        super().start_from(base)
        self._pretrained = True

    def phases(self) -> list[Phase]:
        method = self.method
        groups = [
            {"params": self.generator.parameters(), "lr": method.learning_rate},
            {"params": self.guide.parameters(), "lr": method.helper_learning_rate},
        ]
        both = Adam(groups, betas=(0.5, 0.99), fused=True)
        start = method.critics_start if self._pretrained else 0
        phases = [
            Phase("generator", both, self._generator_loss, start=start),
            self.critics.phase(method.helper_learning_rate, method.critics_start),
        ]
        if self._pretrained:
            # An untrained guide would teach a trained generator to draw the average image.
            alone = Adam(self.guide.parameters(), method.helper_learning_rate, fused=True)
            phases.append(Phase("guide", alone, self._generator_loss, stop=start))
        return phases

    def compile_parts(self) -> None:
        self.generator.synthesis.compile(dynamic=False)
        self.features.compile(dynamic=False)

    def is_steady(self, step: int) -> bool:
        return step >= self.method.critics_start and self.regulariser.is_steady

    def start_step(self, step: int) -> None:
        self._root.copy_(self.generator.mapping(self._root.new_ones(len(self._root)).diag()))
        self._share.fill_(max(0.005, 10 / (step + 100)))

    def _shrunk(self, images: Tensor) -> Tensor:
        return images

    def _generator_loss(self, images: Tensor, step: int) -> Terms:
        method = self.method
        judged = step >= method.critics_start
        # The guide's BatchNorm needs two images.
        kept = max(len(images) // 2, 2) if judged else len(images)
        w = self.guide(self._shrunk(images[:kept])).float()
        with torch.autocast(w.device.type, enabled=False):
            terms = {"correlation": method.correlation_weight * self._correlation(w)}
            drawn = w.new_empty(len(images) - kept, w.shape[1]).normal_() @ self._root
        made = self.generator.synthesis(
            self.generator.spread(torch.cat((w, drawn))), fresh_noise=True
        )
        return terms | self.regulariser(w) | self._picture_terms(made, images, kept, judged)

    def _picture_terms(self, made: Tensor, images: Tensor, kept: int, judged: bool) -> Terms:
        """The first `kept` of `made` are reconstructions, and the rest samples."""
        method = self.method
        terms = {"pixel": method.pixel_weight * F.mse_loss(made[:kept], images[:kept])}
        distance, fooling = self.critics.decoder_losses(self.features, made, images, kept, judged)
        terms["perceptual"] = method.perceptual_weight * distance
        if fooling is not None:
            terms["critics"] = method.critic_weight * fooling
        return terms

    def _correlation(self, w: Tensor) -> Tensor:
        """Track the codes' covariance, and estimate its squared off-diagonal part per dimension.

        Left alone, the guide puts half of all variance on one direction and learns slowly.
        Multiplying the batch's covariance by the running one avoids a small batch's bias.
        """
        prior = self.generator.mapping
        assert isinstance(prior, GaussianMapping)
        batch = w.T @ w / len(w)
        penalty = (batch * (prior.covariance - prior.covariance.diag().diag())).sum() / len(batch)
        every = joined(w)
        prior.covariance.lerp_(every.T @ every / len(every), self._share)
        return penalty
