"""HFGI's training: an e4e, then what carries the residual."""

import torch
import torch.nn.functional as F

from latentia.families.encoders.hfgi.model import Hfgi
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.stages import Batch, Output, Stage


class HfgiRecipe(InversionRecipe[Hfgi]):
    def all_stages(self) -> list[Stage]:
        trained = [self.model.aligner, self.model.consultation]
        return [*super().all_stages(), Stage(trained, self._detail, latent=False)]

    def _detail(self, batch: Batch) -> Output:
        """A warped residual stands in for one that an edit has left out of place."""
        # It is slow to import.
        from torchvision.transforms import RandomPerspective

        model = self.model
        with torch.no_grad():
            partial = model.features(model.predict(batch.images))
            plain = model.latent_image(partial)
            residual = model.resized(batch.images) - plain
            with torch.autocast(residual.device.type, enabled=False):
                warped = RandomPerspective(distortion_scale=0.15, p=0.9)(residual)
        aligned = model.aligned(warped, plain)
        made = model.consult(partial, aligned)
        alignment = self.run.losses.alignment * F.l1_loss(aligned, residual)
        return Output(partial.latent, made, batch.loss.terms(made) | {"alignment": alignment})
