"""FSE as a codec."""

import torch
from torch import Tensor, nn

from latentia.core.codec import Code, require_images
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.fse.config import FseConfig
from latentia.families.encoders.fse.networks import Subspace
from latentia.families.encoders.model import FeatureInverter
from latentia.families.encoders.networks import FeatureStyleEncoder
from latentia.families.stylegan2.synthesis import PartialSynthesis
from latentia.networks.layers import resize
from latentia.networks.motion import displace, estimate_motion


class Fse(FeatureInverter):
    """The detail is a feature map minus the generator's own.

    Decoding adds that to the features of whatever latent it is given, so a code can be moved
    without the model. With `detail_follows` it also holds the unedited latent, the anchor, to tell
    what an edit moved.
    """

    shape: FseConfig

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = FeatureStyleEncoder(self.shape, config.generator)
        self.subspace = Subspace(self.shape, config.generator)
        self.corrections = config.corrections

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        anchor = {"anchor": self.latent_shape} if self.shape.detail_follows else {}
        return {"feature": self.shape.feature_shape(self.config.generator), **anchor}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"expand": self.subspace.expand}

    def encode_square(self, images: Tensor) -> Code:
        latent, feature = self.predict(images)
        partial = self.features(latent)
        detail = feature - self.subspace.squeeze(partial.features)
        if self.corrections:
            detail = self._corrected(detail, feature, partial, images)
        return self.anchored(Code(latent, {"feature": detail}))

    def encode_latent(self, images: Tensor) -> Tensor:
        require_images(images)
        return self.predict(self.squared(images.to(self.start)))[0]

    def predict(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The latent and the feature map."""
        offsets, feature = self.encoder(self.resized(images))
        return self.start + offsets, feature

    def _corrected(
        self, detail: Tensor, feature: Tensor, partial: PartialSynthesis, images: Tensor
    ) -> Tensor:
        """Add what the encoder sees in the images but not in their reconstructions, if it helps."""
        images = resize(images, self.size)

        def reconstruct(detail: Tensor) -> tuple[Tensor, Tensor]:
            made = self.generator.synthesis.finish(partial, self.subspace.expand(detail)).clamp(
                -1, 1
            )
            return made, (made - images).square().mean((1, 2, 3), keepdim=True)

        best, (made, least) = detail, reconstruct(detail)
        for _ in range(self.corrections):
            _, seen = self.predict(made)
            detail = detail + feature - seen
            made, error = reconstruct(detail)
            best, least = torch.where(error < least, detail, best), least.minimum(error)
        return best

    def anchored(self, code: Code) -> Code:
        if not (code.detail and self.shape.detail_follows):
            return code
        return Code(code.latent, {**code.detail, "anchor": code.latent.clone()})

    def synthesize_square(self, code: Code) -> Tensor:
        partial, added = self.features(code.latent), self.subspace.expand(code.detail["feature"])
        anchor = code.detail.get("anchor")
        if anchor is not None and not anchor.equal(code.latent):
            added = self._follow(added, anchor, partial)
        return self.generator.synthesis.finish(partial, added)

    def _follow(self, added: Tensor, anchor: Tensor, partial: PartialSynthesis) -> Tensor:
        """Detail that stays put under an edit shows as a ghost of the old picture."""
        synthesis = self.generator.synthesis
        with torch.no_grad():
            motion = estimate_motion(synthesis.repeated(anchor), synthesis.finish(partial))
        return displace(added, motion.flow) * (1 - resize(motion.novelty, added.shape[-1]))
