"""ReStyle's training."""

import torch

from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.restyle.model import ReStyle
from latentia.families.encoders.stages import Batch, Output, Stage
from latentia.training.recipe import Terms


class ReStyleRecipe(InversionRecipe[ReStyle]):
    def all_stages(self) -> list[Stage]:
        return [Stage([self.model.encoder], self._passes)]

    def _passes(self, batch: Batch) -> Output:
        """The mean over the passes, each of which takes the last one's result as given."""
        model, passes = self.model, self.model.shape.passes
        latent, terms = model.start[None], Terms()
        made = model.generator.synthesis(latent)
        for _ in range(passes):
            if terms:
                terms = self._spent(terms)
            latent = model.improved(batch.images, latent.detach(), made.detach())
            made = model.generator.synthesis(latent)
            terms = {k: terms.get(k, 0) + x / passes for k, x in batch.loss.terms(made).items()}
        return Output(latent, made, terms)

    def _spent(self, terms: Terms) -> Terms:
        """Add their gradient to the encoder's now, which frees the pass's activations."""
        with torch.autocast(self.model.device.type, enabled=False):
            torch.stack([*terms.values()]).sum().backward(inputs=[*self.model.encoder.parameters()])
        return {name: term.detach() for name, term in terms.items()}
