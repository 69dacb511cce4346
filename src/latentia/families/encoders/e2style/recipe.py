"""E2Style's training: one encoder after another."""

import torch

from latentia.families.encoders.e2style.model import E2Style
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.stages import Batch, Output, Stage


class E2StyleRecipe(InversionRecipe[E2Style]):
    def all_stages(self) -> list[Stage]:
        return [Stage([encoder], self._last_pass) for encoder in self.model.encoder]

    def _last_pass(self, batch: Batch) -> Output:
        model = self.model
        passes = model.passes(batch.images)
        with torch.no_grad():
            for _ in range(model.stages - 1):
                next(passes)
        made = model.generator.synthesis(latent := next(passes))
        return Output(latent, made, batch.loss.terms(made))
