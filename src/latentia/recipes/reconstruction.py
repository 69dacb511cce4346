"""Autoencoders: Eq. 6 of the Gaussian-regulariser paper, and Eq. 7 for VQ-VAE-2."""

import copy
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Adam

from latentia.analysis.priors import fit_prior
from latentia.config.training import AutoencoderRun, Prior
from latentia.core import Code
from latentia.core.processes import joined
from latentia.images.dataset import ImageSet
from latentia.losses import kl_divergence
from latentia.models.autoencoder import Autoencoder, VectorAutoencoder
from latentia.models.vqvae2 import LEVELS, VqVae2
from latentia.networks.layers import resize
from latentia.networks.pretrained import PERCEPTUAL
from latentia.networks.quantised import perplexity
from latentia.recipes.manipulation import ManipulationTerms
from latentia.recipes.regulariser import LatentTerm
from latentia.training.recipe import Phase, Recipe, Terms, spread_latents

Model = TypeVar("Model", bound=Autoencoder)
# Images that stand for the whole set while the run goes on.
_GLIMPSE = 1_000


class ReconstructionRecipe(Recipe, Generic[Model]):
    def __init__(self, run: AutoencoderRun, model: Model) -> None:
        super().__init__()
        self.run, self.model = run, model
        self.regulariser = LatentTerm(run.regulariser, model.latent_shape, run.batch_size)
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
        return spread_latents(self.result(), data, limit, self.run.batch_size)

    def result(self) -> Model:
        return self._published[0]

    def preview(self, images: Tensor) -> list[Tensor]:
        """The images, their reconstructions, and samples."""
        model = self.result()
        latents = model.sample(16, torch.Generator().manual_seed(0))
        return [images, model.decode(model.encode(images)), *model.decode(Code(latents)).split(8)]


class VectorRecipe(ReconstructionRecipe[VectorAutoencoder]):
    """An AE, or a VAE, whose regulariser acts on the posterior's mean beside the KL term."""

    def __init__(self, run: AutoencoderRun, model: VectorAutoencoder) -> None:
        super().__init__(run, model)
        self.manipulation = ManipulationTerms(run.manipulation, model, usual_weight=0.03)
        self._reconstruct: Callable[[Tensor], tuple[Tensor, Terms]] = self._reconstruction

    def phases(self) -> list[Phase]:
        optimizer = Adam(self.model.parameters(), self.run.learning_rate, fused=True)
        return [Phase("autoencoder", optimizer, self._loss)]

    def speed_up(self) -> None:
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

    def conclude(self, data: ImageSet, final: bool) -> list[str]:
        self._published = self._frozen_copy()
        prior = self.run.prior if final else Prior(kind="gaussian", images=_GLIMPSE)
        latents = torch.cat([latent.cpu() for latent in self._latents(data, prior.images)])
        self.result().set_prior(fit_prior(latents, prior.kind, prior.components))
        return [f"The prior is {self.result().facts()['prior']}."] if final else []


class QuantisedRecipe(ReconstructionRecipe[VqVae2]):
    """The priors learn beside the autoencoder from `prior_start`, so even a short run samples."""

    def __init__(self, run: AutoencoderRun, model: VqVae2) -> None:
        super().__init__(run, model)
        self._render: Callable[[Tensor, Tensor], Tensor] = model.render
        self._seen: list[tuple[Tensor, Tensor]] = []

    def phases(self) -> list[Phase]:
        run, model = self.run, self.model
        own = [p for name, p in model.named_parameters() if not name.startswith("priors.")]
        autoencoder = Adam(own, run.learning_rate, fused=True)
        priors = Adam(model.priors.parameters(), run.learning_rate, fused=True)
        stop = run.prior_start if run.two_stages else None
        return [
            Phase("autoencoder", autoencoder, self._loss, stop=stop),
            Phase("prior", priors, self._prior_loss, start=run.prior_start),
        ]

    def speed_up(self) -> None:
        self._render = torch.compile(self.model.render, dynamic=False)

    def _loss(self, images: Tensor, step: int) -> Terms:
        model = self.model
        latent = model.encode(images).latent
        levels = model.levels(latent)
        quantised, indices = zip(*(model.book(n)(x) for n, x in enumerate(levels)), strict=True)
        self._seen = [(x.detach(), codes) for x, codes in zip(levels, indices, strict=True)]
        whole = torch.rand(len(images), 1, 1, 1, device=images.device) >= self.run.top_alone
        terms = self._image_terms(self._render(quantised[0], quantised[1] * whole), images)
        for name, x, nearest in zip(LEVELS, levels, quantised, strict=True):
            gap = F.mse_loss(x.float(), nearest.detach())
            terms[f"{name}_commitment"] = self.run.losses.commitment * gap
        return terms | self.regulariser(latent)

    def _prior_loss(self, images: Tensor, step: int) -> Terms:
        if self._seen:
            return self.model.prior_losses(*(indices for _, indices in self._seen))
        with torch.no_grad():
            indices = self.model.indices(self.model.encode(images).latent)
        return self.model.prior_losses(*indices)

    def finish_step(self, step: int) -> None:
        for level, (x, indices) in enumerate(self._seen):
            self.model.book(level).learn(joined(x), joined(indices), step)
        self._seen = []

    def gauges(self) -> dict[str, float]:
        return {f"perplexity/{name}": count for name, count in self.model.usage().items()}

    def remarks(self, data: ImageSet, step: int) -> list[str]:
        if step != self.run.prior_start or not step:
            return []
        return [f"Before the priors train. {note}" for note in self.conclude(data, final=True)]

    def conclude(self, data: ImageSet, final: bool) -> list[str]:
        self._published = self._frozen_copy()
        if not final:
            return []
        model, codes = self.result(), self.model.shape.codes
        counts = torch.zeros(len(LEVELS), codes)
        for latent in self._latents(data, _GLIMPSE):
            for level, indices in enumerate(model.indices(latent)):
                counts[level] += indices.flatten().bincount(minlength=codes).cpu()
        return [
            f"The {name} level uses {int((used > 0).sum())} of {codes} codes, with perplexity "
            f"{perplexity(used):.0f}"
            + ("; it has collapsed, so lower the learning rate." if perplexity(used) < 2 else ".")
            for name, used in zip(LEVELS, counts, strict=True)
        ]
