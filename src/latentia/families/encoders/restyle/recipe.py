"""ReStyle's training."""

import torch

from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.restyle.model import ReStyle
from latentia.families.encoders.stages import Batch, Output, Stage


class ReStyleRecipe(InversionRecipe[ReStyle]):
    def all_stages(self) -> list[Stage]:
        return [Stage([self.model.encoder], self._passes)]

    def _passes(self, batch: Batch) -> Output:
        """The mean over the passes, each of which takes the last one's result as given."""
        model = self.model
        latent, each = model.start[None], []
        made = model.generator.synthesis(latent)
        for _ in range(model.shape.passes):
            latent = model.improved(batch.images, latent.detach(), made.detach())
            made = model.generator.synthesis(latent)
            each.append(batch.loss.terms(made))
        return Output(latent, made, {k: torch.stack([x[k] for x in each]).mean() for k in each[0]})
