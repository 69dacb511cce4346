"""A StyleGAN2 generator with an encoder for it."""

from typing import Any

import torch
from torch import Tensor

from latentia.config.networks import ModelConfig
from latentia.core import Code, Codec
from latentia.core.codec import require_images
from latentia.images.motion import displace, track
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.encoders import E4eEncoder, FseEncoder, Subspace
from latentia.networks.layers import resize
from latentia.networks.synthesis import Draft


class Inverter(Codec):
    """An e4e or FSE encoder on a generator.

    FSE's detail is its feature map minus the generator's own. Decoding adds that to the features
    of whatever latent it is given, so a code can be moved without the model. With
    `detail_follows` it also holds the unedited latent, the anchor, to tell what an edit moved.
    """

    config: ModelConfig
    layered = True
    start: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        assert config.encoder is not None
        self.shape = shape = config.encoder
        self.generator = StyleGAN2(ModelConfig(generator=config.generator))
        # The encoder gives offsets from this code.
        self.register_buffer("start", torch.zeros(self.latent_shape))
        self.encoder = (FseEncoder if shape.kind == "fse" else E4eEncoder)(shape, config.generator)
        self.subspace = Subspace(shape, config.generator) if shape.kind == "fse" else None
        self.corrections = config.corrections

    @property
    def input_size(self) -> int:
        return self.shape.reads(self.size)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.generator.latent_shape

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        if self.subspace is None:
            return {}
        anchor = {"anchor": self.latent_shape} if self.shape.detail_follows else {}
        return {"feature": self.shape.feature_shape(self.config.generator), **anchor}

    def encode(self, images: Tensor) -> Code:
        require_images(images)
        latent, feature = self.read(images)
        if self.subspace is None or feature is None:
            return Code(latent)
        draft = self.draft(latent)
        detail = feature - self.subspace.squeeze(draft.features)
        if self.corrections:
            detail = self._corrected(detail, feature, draft, images)
        return self.anchored(Code(latent, {"feature": detail}))

    def _corrected(self, detail: Tensor, feature: Tensor, draft: Draft, images: Tensor) -> Tensor:
        """Add what the encoder sees in the images but not in their reconstructions, if it helps."""
        images = resize(images.to(self.start), self.size)

        def attempt(detail: Tensor) -> tuple[Tensor, Tensor]:
            assert self.subspace is not None
            made = self.generator.synthesis.finish(draft, self.subspace.expand(detail)).clamp(-1, 1)
            return made, (made - images).square().mean((1, 2, 3), keepdim=True)

        best, (made, least) = detail, attempt(detail)
        for _ in range(self.corrections):
            _, seen = self.read(made)
            assert seen is not None
            detail = detail + feature - seen
            made, error = attempt(detail)
            best, least = torch.where(error < least, detail, best), least.minimum(error)
        return best

    def anchored(self, code: Code) -> Code:
        if not (code.detail and self.shape.detail_follows):
            return code
        return Code(code.latent, {**code.detail, "anchor": code.latent.clone()})

    def read(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """The latent, and FSE's feature map."""
        offsets, feature = self.encoder(resize(images.to(self.start), self.shape.input_size))
        return self.start + offsets, feature

    def draft(self, latent: Tensor) -> Draft:
        """The synthesis up to the layer at which the detail enters."""
        return self.generator.synthesis.until(latent, self.shape.feature_layer)

    def decode(self, code: Code) -> Tensor:
        if self.subspace is None or not code.detail:
            return self.generator.decode(code)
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

    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        return self.generator.sample(count, rng, truncation)

    def facts(self) -> dict[str, Any]:
        return self.generator.facts() | {"encoder": self.shape.kind}

    def decoding_state(self) -> dict[str, Tensor]:
        state = self.generator.decoding_state()
        return state | (self.subspace.expand.state_dict(prefix="expand.") if self.subspace else {})
