"""Autoencoders: Eq. 6 of the Gaussian-regulariser paper."""

import copy
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Adam

from latentia.analysis.priors import fit_prior
from latentia.core.codec import Code
from latentia.families.autoencoder.config import AutoencoderRun, VectorConfig, VectorRun
from latentia.families.autoencoder.model import Autoencoder, VectorAutoencoder
from latentia.io.images.dataset import ImageSet
from latentia.losses import kl_divergence
from latentia.networks.layers import resize
from latentia.networks.pretrained import PERCEPTUAL
from latentia.training.config import Prior
from latentia.training.manipulation import ManipulationTerms
from latentia.training.recipe import Phase, Recipe, Terms, encode_subset
from latentia.training.regulariser import RegulariserTerm

Model = TypeVar("Model", bound=Autoencoder)
# Images that stand for the whole set while the run goes on.
INTERIM_IMAGES = 1_000


class ReconstructionRecipe(Recipe, Generic[Model]):
    def __init__(self, run: AutoencoderRun, model: Model) -> None:
        super().__init__()
        self.run, self.model = run, model
        self.regulariser = RegulariserTerm(run.regulariser, model.latent_shape, run.batch_size)
        self.perceptual = None
        if run.losses.perceptual:
            self.perceptual = PERCEPTUAL[run.perceptual](run.perceptual_file)
        self._published = self._frozen_copy()

    def _frozen_copy(self) -> list[Model]:
        """In a list, which keeps it out of the checkpoint."""
        return [copy.deepcopy(self.model).requires_grad_(False).eval()]

    def _image_terms(self, made: Tensor, images: Tensor) -> Terms:
        weights = self.run.losses
        terms = {"pixel": weights.pixel * F.mse_loss(made.float(), images)}
        if self.perceptual:
            pair = (resize(x, max(x.shape[-1], 16)) for x in (made, images))
            terms["perceptual"] = weights.perceptual * self.perceptual.distance(*pair).mean()
        return terms

    def _latents(self, data: ImageSet, limit: int | None) -> Iterator[Tensor]:
        return encode_subset(self.result(), data, limit, self.run.batch_size)

    def result(self) -> Model:
        return self._published[0]

    def preview(self, images: Tensor) -> list[Tensor]:
        """The images, their reconstructions, and samples."""
        model = self.result()
        latents = model.sample(16, torch.Generator().manual_seed(0))
        return [images, model.decode(model.encode(images)), *model.decode(Code(latents)).split(8)]


class VectorRecipe(ReconstructionRecipe[VectorAutoencoder]):
    """An AE, or a VAE, whose regulariser acts on the posterior's mean beside the KL term."""

    def __init__(self, run: VectorRun, base: None = None, grey: bool = False) -> None:
        model = VectorAutoencoder(
            VectorConfig(autoencoder=run.autoencoder, grey=grey, card=run.card)
        )
        super().__init__(run, model)
        self.manipulation = ManipulationTerms(run.manipulation, model, usual_weight=0.03)
        self._reconstruct: Callable[[Tensor], tuple[Tensor, Terms]] = self._reconstruction

    def phases(self) -> list[Phase]:
        optimizer = Adam(self.model.parameters(), self.run.learning_rate, fused=True)
        return [Phase("autoencoder", optimizer, self._loss)]

    def compile_parts(self) -> None:
        self._reconstruct = torch.compile(self._reconstruction, dynamic=False)

    def _reconstruction(self, images: Tensor) -> tuple[Tensor, Terms]:
        mean, log_variance = self.model.posterior(images)
        latent, terms = mean, {}
        if log_variance is not None:
            latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            terms["kl"] = self.run.losses.kl * kl_divergence(mean, log_variance)
        return mean, self._image_terms(self.model.decode(Code(latent)), images) | terms

    def _loss(self, images: Tensor, step: int) -> Terms:
        latent, terms = self._reconstruct(images)
        return terms | self.regulariser(latent) | self.manipulation(self.model, images, step)

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        self._published = self._frozen_copy()
        prior = self.run.prior if final else Prior(kind="gaussian", images=INTERIM_IMAGES)
        latents = torch.cat([latent.cpu() for latent in self._latents(data, prior.images)])
        self._published = [
            self.result().with_prior(fit_prior(latents, prior.kind, prior.components))
        ]
        return [f"The prior is {self.result().facts()['prior']}."] if final else []
