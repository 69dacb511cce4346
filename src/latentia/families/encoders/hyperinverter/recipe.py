"""HyperInverter's training: a W encoder, then the hypernetwork."""

import torch

from latentia.core.codec import Code
from latentia.families.encoders.hyperinverter.model import HyperInverter
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.stages import Batch, Output, Stage


class HyperInverterRecipe(InversionRecipe[HyperInverter]):
    def all_stages(self) -> list[Stage]:
        trained = [self.model.appearance, self.model.summarisers, self.model.regressors]
        return [*super().all_stages(), Stage(trained, self._detail, latent=False)]

    def _detail(self, batch: Batch) -> Output:
        model = self.model
        with torch.no_grad():
            latent = model.predict(batch.images)
            plain = model.generator.synthesis(latent)
        made = model.synthesize_square(
            Code(latent, {"kernels": model.extract_detail(batch.images, plain)})
        )
        return Output(latent, made, batch.loss.terms(made))
