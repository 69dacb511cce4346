"""FSE's training: the latent and the feature map at once."""

from latentia.core.codec import Decoder
from latentia.families.encoders.fse.model import Fse
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.runs import EncoderRun
from latentia.families.encoders.stages import Batch, Output, Stage


class FseRecipe(InversionRecipe[Fse]):
    # Its detail keeps the reconstruction, so it can take far heavier terms than the others.
    manipulation_weights = 0.1, 1.0

    def __init__(self, run: EncoderRun, base: Decoder, grey: bool = False) -> None:
        super().__init__(run, base)
        # The saved model makes them; training is on the first pass alone.
        self.model.corrections = 0

    @property
    def loss_side(self) -> int:
        return self.model.size

    def all_stages(self) -> list[Stage]:
        return [Stage([self.model.encoder, self.model.subspace], self._both)]

    def is_steady(self, step: int) -> bool:
        run = self.run
        others = self.judge, self.image_judge, self.likeness.identity, run.added_widths
        return step >= run.detail_ramp and not (run.shapes_latents or any(others))

    def _both(self, batch: Batch) -> Output:
        model = self.model
        synthesis, subspace, weights = model.generator.synthesis, model.subspace, self.run.losses
        latent, feature = model.predict(batch.images)
        partial = model.features(latent)
        added = batch.share * subspace.expand(feature - subspace.squeeze(partial.features))
        made = synthesis.finish(partial, added)
        terms = batch.loss.terms(made)
        if weights.latent_pixel or weights.latent_perceptual:
            # New levels would learn to blur from pictures that match so loosely.
            last = max(self.run.last_frozen_layer(model.config.generator), partial.layer)
            terms |= batch.loss.latent_terms(synthesis.finish(partial, stop=last))
        if weights.feature:
            gap = subspace.expand(feature - subspace.squeeze(partial.features.detach()))
            terms["feature"] = weights.feature * gap.float().square().mean()
        return Output(latent, made, terms)
