"""StyleRes's training: an e4e, then what carries the detail map."""

import torch

from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.stages import Batch, Output, Stage
from latentia.families.encoders.styleres.model import StyleRes
from latentia.losses.edits import usual_edits
from latentia.networks.layers import resize

_CYCLE_STRENGTH, _CYCLE_SAMPLES = 3.0, 64


class StyleResRecipe(InversionRecipe[StyleRes]):
    def all_stages(self) -> list[Stage]:
        trained = [self.model.reader, self.model.gates]
        return [*super().all_stages(), Stage(trained, self._detail, latent=False)]

    def _detail(self, batch: Batch) -> Output:
        """Some of the images are first edited, and must be restored by taking the edit back.

        The edit itself gets no gradient, which would teach the model to hide it.
        """
        model = self.model
        images, count = batch.images, round(self.run.cycle * len(batch.images))
        with torch.no_grad():
            edits = images.new_zeros(len(images), *model.latent_shape)
            if count:
                prior = model.sample(_CYCLE_SAMPLES, torch.default_generator)
                edits[:count] = usual_edits(prior, count, _CYCLE_STRENGTH)
                edited = model.synthesize_square(
                    model.encode_square(images[:count]).moved(edits[:count])
                ).clamp(-1, 1)
                images = torch.cat((resize(edited, images.shape[-1]), images[count:]))
            latent, features = model.predict(images)
            partial, undone = model.features(latent), model.features(latent - edits)
        added = model.added(undone, model.extract_detail(features, partial))
        made = model.generator.synthesis.finish(undone, added)
        feature = self.run.losses.feature * added.float().square().mean()
        return Output(latent, made, batch.loss.terms(made) | {"feature": feature})
