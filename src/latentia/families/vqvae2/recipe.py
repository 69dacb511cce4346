"""VQ-VAE-2 and its priors: Eq. 7 of the Gaussian-regulariser paper."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Adam

from latentia.core.processes import joined
from latentia.families.autoencoder.recipe import INTERIM_IMAGES, ReconstructionRecipe
from latentia.families.vqvae2.config import QuantisedConfig, QuantisedRun
from latentia.families.vqvae2.model import LEVELS, VqVae2
from latentia.families.vqvae2.networks import perplexity
from latentia.io.images.dataset import ImageSet
from latentia.losses.manipulation import evaluating
from latentia.training.recipe import Phase, Terms


class QuantisedRecipe(ReconstructionRecipe[VqVae2]):
    """The priors learn beside the autoencoder from `prior_start`, so even a short run samples."""

    run: QuantisedRun

    def __init__(self, run: QuantisedRun, base: None = None, grey: bool = False) -> None:
        model = VqVae2(QuantisedConfig(autoencoder=run.autoencoder, grey=grey, card=run.card))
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

    def compile_parts(self) -> None:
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
        # Its running statistics must stay as they are, too.
        with torch.no_grad(), evaluating(self.model):
            indices = self.model.indices(self.model.encode(images).latent)
        return self.model.prior_losses(*indices)

    def finish_step(self, step: int) -> None:
        for level, (x, indices) in enumerate(self._seen):
            self.model.book(level).learn(joined(x), joined(indices), step)
        self._seen = []

    def metrics(self) -> dict[str, float]:
        return {f"perplexity/{name}": count for name, count in self.model.usage().items()}

    def notes(self, data: ImageSet, step: int) -> list[str]:
        if step != self.run.prior_start or not step:
            return []
        return [f"Before the priors train. {note}" for note in self.finalize(data, final=True)]

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        self._published = self._frozen_copy()
        if not final:
            return []
        model, codes = self.result(), self.model.shape.codes
        counts = torch.zeros(len(LEVELS), codes)
        for latent in self._latents(data, INTERIM_IMAGES):
            for level, indices in enumerate(model.indices(latent)):
                counts[level] += indices.flatten().bincount(minlength=codes).cpu()
        return [
            f"The {name} level uses {int((used > 0).sum())} of {codes} codes, with perplexity "
            f"{perplexity(used):.0f}"
            + ("; it has collapsed, so lower the learning rate." if perplexity(used) < 2 else ".")
            for name, used in zip(LEVELS, counts, strict=True)
        ]
