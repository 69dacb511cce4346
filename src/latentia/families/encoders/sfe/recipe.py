"""StyleFeatureEditor's training: the inverter, then the feature editor."""

import torch
from torch import Tensor

from latentia.core.codec import Decoder
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.reconstruction import ReconstructionLoss
from latentia.families.encoders.runs import EncoderRun
from latentia.families.encoders.sfe.model import Sfe
from latentia.families.encoders.stages import Batch, Output, Stage
from latentia.losses.edits import usual_edits
from latentia.networks.layers import resize
from latentia.training.recipe import Terms

_STRENGTH, _PRIOR_SAMPLES = 4.0, 64


def _averaged(terms: Terms, prefix: str, others: Terms) -> Terms:
    """Each loss is the mean over two pictures of every image."""
    both = terms | {prefix + name: term for name, term in others.items()}
    return {name: term / 2 for name, term in both.items()}


class SfeRecipe(InversionRecipe[Sfe]):
    def __init__(self, run: EncoderRun, base: Decoder, grey: bool = False) -> None:
        super().__init__(run, base)
        self.model.guide.requires_grad_(not run.keeps_e4e)

    def all_stages(self) -> list[Stage]:
        model = self.model
        guide = [] if self.run.keeps_e4e else [model.guide]
        return [
            Stage([model.encoder, model.fuser, *guide], self._inverter),
            Stage([model.editor], self._editor, latent=False),
        ]

    def _inverter(self, batch: Batch) -> Output:
        """Pictures with the feature map and from the latent alone. A new guide learns beside."""
        model, synthesis = self.model, self.model.generator.synthesis
        partial, feature = model.invert(batch.images)
        added = feature - partial.features
        made, plain = synthesis.finish(partial, batch.share * added), synthesis.finish(partial)
        terms = _averaged(batch.loss.terms(made), "latent_", batch.loss.terms(plain))
        terms["feature"] = self.run.losses.feature * added.float().square().mean()
        guide = None
        if not self.run.keeps_e4e:
            guide = model.guide_latent(batch.images)
            terms |= {f"guide_{k}": x for k, x in batch.loss.terms(synthesis(guide)).items()}
        return Output(partial.latent, torch.cat((made, plain)), terms, guide)

    def _editor(self, batch: Batch) -> Output:
        """Without the real images, it would keep only such detail as the generator draws."""
        model, count = self.model, round(self.run.cycle * len(batch.images))
        with torch.no_grad():
            partial, feature = model.invert(batch.images)
        made = model.finish(partial, model.editor(feature, torch.zeros_like(feature)))
        terms = batch.loss.terms(made)
        if count:
            terms = _averaged(terms, "edited_", self._pair_terms(batch.images[:count]))
        return Output(partial.latent, made, terms)

    def _pair_terms(self, images: Tensor) -> Terms:
        """No photo has a true edit, but the guide's picture of it has: that of its moved latent."""
        model, synthesis = self.model, self.model.generator.synthesis
        with torch.no_grad():
            guide, edits = model.guide_latent(images), self._edits(len(images))
            before, after = model.features(guide), model.features(guide + edits)
            partial, feature = model.invert(synthesis.finish(before))
            moved = model.features(partial.latent + edits)
            wanted = resize(synthesis.finish(after), self.loss_side)
        made = model.finish(moved, model.editor(feature, before.features - after.features))
        return ReconstructionLoss(self.likeness, wanted, model.cropped).terms(made)

    def _edits(self, count: int) -> Tensor:
        # Not the model's present directions, which each save rescales.
        named = torch.stack([*self._directions.values()]) if self._directions else None
        return usual_edits(self._prior(_PRIOR_SAMPLES), count, _STRENGTH, named)
