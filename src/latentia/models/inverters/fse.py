"""FSE, the feature-style encoder (Yao et al., 2022)."""

import torch
from torch import Tensor, nn

from latentia.config.networks import ModelConfig
from latentia.core import Code
from latentia.images.motion import displace, track
from latentia.models.inverters.base import Inverter
from latentia.networks.encoders import FseEncoder, Subspace
from latentia.networks.layers import resize
from latentia.networks.synthesis import Draft


class Fse(Inverter):
    """The detail is a feature map minus the generator's own.

    Decoding adds that to the features of whatever latent it is given, so a code can be moved
    without the model. With `detail_follows` it also holds the unedited latent, the anchor, to tell
    what an edit moved.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.encoder = FseEncoder(self.shape, config.generator)
        self.subspace = Subspace(self.shape, config.generator)
        self.corrections = config.corrections

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        anchor = {"anchor": self.latent_shape} if self.shape.detail_follows else {}
        return {"feature": self.shape.feature_shape(self.config.generator), **anchor}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"expand": self.subspace.expand}

    def read(self, images: Tensor) -> Code:
        latent, feature = self.look(images)
        draft = self.draft(latent)
        detail = feature - self.subspace.squeeze(draft.features)
        if self.corrections:
            detail = self._corrected(detail, feature, draft, images)
        return self.anchored(Code(latent, {"feature": detail}))

    def look(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The latent and the feature map."""
        offsets, feature = self.encoder(self.seen(images))
        return self.start + offsets, feature

    def _corrected(self, detail: Tensor, feature: Tensor, draft: Draft, images: Tensor) -> Tensor:
        """Add what the encoder sees in the images but not in their reconstructions, if it helps."""
        images = resize(images, self.size)

        def attempt(detail: Tensor) -> tuple[Tensor, Tensor]:
            made = self.generator.synthesis.finish(draft, self.subspace.expand(detail)).clamp(-1, 1)
            return made, (made - images).square().mean((1, 2, 3), keepdim=True)

        best, (made, least) = detail, attempt(detail)
        for _ in range(self.corrections):
            _, seen = self.look(made)
            detail = detail + feature - seen
            made, error = attempt(detail)
            best, least = torch.where(error < least, detail, best), least.minimum(error)
        return best

    def anchored(self, code: Code) -> Code:
        if not (code.detail and self.shape.detail_follows):
            return code
        return Code(code.latent, {**code.detail, "anchor": code.latent.clone()})

    def draw(self, code: Code) -> Tensor:
        draft, added = self.draft(code.latent), self.subspace.expand(code.detail["feature"])
        anchor = code.detail.get("anchor")
        if anchor is not None and not anchor.equal(code.latent):
            added = self._follow(added, anchor, draft)
        return self.generator.synthesis.finish(draft, added)

    def _follow(self, added: Tensor, anchor: Tensor, draft: Draft) -> Tensor:
        """Detail that stays put under an edit shows as a ghost of the old picture."""
        synthesis = self.generator.synthesis
        with torch.no_grad():
            motion = track(synthesis(anchor), synthesis.finish(draft))
        return displace(added, motion.flow) * (1 - resize(motion.novelty, added.shape[-1]))
