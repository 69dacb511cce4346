"""StyleFeatureEditor as a codec."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from latentia.core.codec import Code
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.model import FeatureInverter
from latentia.families.encoders.networks import FeatureStyleEncoder, RowEncoder
from latentia.families.encoders.sfe.config import SfeConfig
from latentia.families.encoders.sfe.networks import Merger
from latentia.families.stylegan2.synthesis import PartialSynthesis
from latentia.networks.layers import resize, stretch


class Sfe(FeatureInverter):
    """The detail replaces one layer's output, and a network carries each edit over to it.

        F  = fuser(the encoder's map, G(w))
        Δ  = G(e) − G(e + w′ − w)
        F′ = editor(F, Δ)

    G synthesises up to that layer, and w′ is the latent being decoded. The detail holds the
    `feature` F, the unedited latent w as its `anchor`, and an e4e's latent e as its `guide`,
    because edits work better there than at w.
    """

    shape: SfeConfig

    def __init__(self, config: InverterConfig) -> None:
        super().__init__(config)
        self.encoder = FeatureStyleEncoder(self.shape, config.generator)
        self.guide = RowEncoder(self.shape, config.generator)
        width, _ = config.generator.layer_shape(self.shape.feature_layer)
        # They start as the latent's own picture, and as FSE's edit at the guide.
        self.fuser = Merger(width, self.shape.detail_depth, (0, 1))
        self.editor = Merger(width, self.shape.detail_depth, (1, -1))

    @property
    def base_encoder(self) -> nn.Module:
        return self.guide

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        feature = self.shape.feature_shape(self.config.generator)
        return {"feature": feature, "anchor": self.latent_shape, "guide": self.latent_shape}

    def decoding_parts(self) -> dict[str, nn.Module]:
        return {"editor": self.editor}

    def resized(self, images: Tensor) -> Tensor:
        """The published weights learnt from pictures shrunk fourfold without averaging."""
        images = resize(images, min(images.shape[-1], self.input_size), 1)
        return stretch(images, [self.shape.input_size] * 2)

    def invert(self, images: Tensor) -> tuple[PartialSynthesis, Tensor]:
        """The synthesis of the images' latent, and the map F that replaces its features."""
        offsets, feature = self.encoder(self.resized(images))
        partial = self.features(self.start + offsets)
        return partial, self.fuser(feature, partial.features)

    def guide_latent(self, images: Tensor) -> Tensor:
        return self.start + self.guide(self.cropped(self.resized(images)))

    def encode_square(self, images: Tensor) -> Code:
        partial, feature = self.invert(images)
        # No loss on the code may teach the guide to show edits otherwise than an e4e does.
        with torch.no_grad():
            guide = self.guide_latent(images)
        return self.anchored(Code(partial.latent, {"feature": feature, "guide": guide}))

    def anchored(self, code: Code) -> Code:
        if not code.detail:
            return code
        return Code(code.latent, {**code.detail, "anchor": code.latent.clone()})

    def synthesize_square(self, code: Code) -> Tensor:
        feature, guide = code.detail["feature"], code.detail["guide"]
        edit, difference = code.latent - code.detail["anchor"], torch.zeros_like(feature)
        # An edit of zero changes nothing, but it has a gradient.
        if edit.requires_grad or edit.any():
            difference = self.features(guide).features - self.features(guide + edit).features
        return self.finish(self.features(code.latent), self.editor(feature, difference))

    def finish(self, partial: PartialSynthesis, feature: Tensor) -> Tensor:
        """The picture, with `feature` in place of the layer's own output."""
        return self.generator.synthesis.finish(replace(partial, features=feature))
