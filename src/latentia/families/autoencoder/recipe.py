"""Autoencoders: Eq. 6 of the Gaussian-regulariser paper."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.optim import Adam

from latentia.analysis.priors import fit_prior
from latentia.core.codec import Code
from latentia.families.autoencoder.config import AutoencoderRun, VectorConfig, VectorRun
from latentia.families.autoencoder.model import Autoencoder, VectorAutoencoder
from latentia.io.images.dataset import ImageSet
from latentia.losses import kl_divergence
from latentia.networks.layers import resize
from latentia.networks.pretrained import PERCEPTUAL, ResNetFeatures
from latentia.training.config import Prior
from latentia.training.critics import FeatureCritics
from latentia.training.manipulation import ManipulationTerms
from latentia.training.recipe import Phase, Recipe, Terms, encode_subset, update_average
from latentia.training.regulariser import RegulariserTerm

Model = TypeVar("Model", bound=Autoencoder)
# Images that stand for the whole set while the run goes on.
INTERIM_IMAGES = 1_000
# The half-life of the weights' moving average, which is the result of a run with critics.
_AVERAGED_STEPS = 100
_SMALLEST_JUDGED, _LARGEST_JUDGED = 16, 128


class ReconstructionRecipe(Recipe, Generic[Model]):
    def __init__(self, run: AutoencoderRun, model: Model) -> None:
        super().__init__()
        self.run, self.model = run, model
        self.regulariser = RegulariserTerm(run.regulariser, model.latent_shape, run.batch_size)
        self.perceptual = None
        # The critics' pass through the ResNet then serves the perceptual term too.
        self._shares_resnet = bool(run.losses.adversarial) and run.perceptual == "resnet"
        if run.losses.perceptual and not self._shares_resnet:
            self.perceptual = PERCEPTUAL[run.perceptual](run.perceptual_file)
        self._published = self._frozen_copy()

    def _frozen_copy(self, model: Model | None = None) -> list[Model]:
        """In a list, which keeps it out of the checkpoint."""
        return [copy.deepcopy(model or self.model).requires_grad_(False).eval()]

    def _image_terms(self, made: Tensor, images: Tensor) -> Terms:
        weights = self.run.losses
        # `F.mse_loss` would give a gradient whose channels are not last.
        terms = {"pixel": weights.pixel * (made - images).square().mean()}
        if self.perceptual:
            pair = (resize(x, max(x.shape[-1], 16)) for x in (made, images))
            terms["perceptual"] = weights.perceptual * self.perceptual.distance(*pair).mean()
        return terms

    def _latents(self, data: ImageSet, limit: int | None, mirror: bool = False) -> Iterator[Tensor]:
        return encode_subset(self.result(), data, limit, self.run.batch_size, mirror)

    def result(self) -> Model:
        return self._published[0]

    def preview(self, images: Tensor) -> list[Tensor]:
        """The images, their reconstructions, and samples."""
        model = self.result()
        latents = model.sample(16, torch.Generator().manual_seed(0))
        return [images, model.decode(model.encode(images)), *model.decode(Code(latents)).split(8)]


def _judged_part(images: Tensor) -> Tensor:
    """What the critics see: of large images, a square at a random place."""
    side = images.shape[-1]
    if side <= _LARGEST_JUDGED:
        return resize(images, max(side, _SMALLEST_JUDGED))
    top, left = torch.randint(side - _LARGEST_JUDGED + 1, (2,)).tolist()
    return images[..., top : top + _LARGEST_JUDGED, left : left + _LARGEST_JUDGED]


class VectorRecipe(ReconstructionRecipe[VectorAutoencoder]):
    """An AE, or a VAE, whose regulariser acts on the posterior's mean beside the KL term."""

    def __init__(self, run: VectorRun, base: None = None, grey: bool = False) -> None:
        model = VectorAutoencoder(
            VectorConfig(autoencoder=run.autoencoder, grey=grey, card=run.card)
        )
        super().__init__(run, model)
        self.manipulation = ManipulationTerms(run.manipulation, model, usual_weight=0.03)
        self._reconstruct: Callable[[Tensor], tuple[Tensor, Tensor, Terms]] = self._reconstruction
        self.critics = self.features = self.averaged = None
        if run.losses.adversarial:
            self.critics, (self.averaged,) = FeatureCritics(), self._frozen_copy()
            self.features = ResNetFeatures(run.perceptual_file if self._shares_resnet else None)

    def phases(self) -> list[Phase]:
        weights, rate, start = (
            [*self.model.parameters()],
            self.run.learning_rate,
            self.run.adversarial_start,
        )
        plain = Phase("autoencoder", Adam(weights, rate, fused=True), self._loss)
        if not self.critics:
            return [plain]
        # Against critics, less momentum keeps the decoder from swinging.
        judged = replace(
            plain, optimizer=Adam(weights, rate / 2, (0.5, 0.99), fused=True), start=start
        )
        return [replace(plain, stop=start), judged, self.critics.phase(rate / 2, start)]

    def compile_parts(self) -> None:
        self._reconstruct = torch.compile(self._reconstruction, dynamic=False)

    def is_steady(self, step: int) -> bool:
        edits = self.run.manipulation.kind != "none"
        return self.regulariser.is_steady and not (self.critics or edits or self.model.config.grey)

    def _reconstruction(self, images: Tensor) -> tuple[Tensor, Tensor, Terms]:
        mean, log_variance = self.model.posterior(images)
        latent, terms = mean, {}
        if log_variance is not None:
            latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            terms["kl"] = self.run.losses.kl * kl_divergence(mean, log_variance)
        made = self.model.decode(Code(latent))
        return mean, made, self._image_terms(made, images) | terms

    def _loss(self, images: Tensor, step: int) -> Terms:
        latent, made, terms = self._reconstruct(images)
        if self.critics and self.features and step >= self.run.adversarial_start:
            made, real = _judged_part(torch.cat((made.float(), images))).chunk(2)
            distance, fooling = self.critics.decoder_losses(self.features, made, real, len(real))
            assert fooling is not None
            if self._shares_resnet:
                terms["perceptual"] = self.run.losses.perceptual * distance
            terms["adversarial"] = self.run.losses.adversarial * fooling
        return terms | self.regulariser(latent) | self.manipulation(self.model, images, step)

    def finish_step(self, step: int) -> None:
        if self.averaged:
            update_average(self.averaged, self.model, _AVERAGED_STEPS, step)

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        self._published = self._frozen_copy(self.averaged)
        prior = self.run.prior if final else Prior(kind="gaussian", images=INTERIM_IMAGES)
        found = self._latents(data, prior.images, self.run.flip and prior.kind == "flow")
        latents = torch.cat([latent.cpu() for latent in found])
        self._published = [
            self.result().with_prior(fit_prior(latents, prior.kind, prior.components))
        ]
        return [f"The prior is {self.result().facts()['prior']}."] if final else []
