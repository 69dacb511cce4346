"""What refinement and pivotal tuning share."""

from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder

_LARGEST_SIDE = 256


class Optimising(Codec):
    """`model` in every way, but that it works on each code for `steps` steps as it encodes."""

    def __init__(self, model: Decoder, steps: int) -> None:
        super().__init__(model.config)
        self.model, self.steps = model, steps
        self.directions, self.layered, self.aspect = model.directions, model.layered, model.aspect
        self.painter, self.ranges = model.painter, model.ranges

    @property
    def input_size(self) -> int:
        model = self.model
        return model.input_size if isinstance(model, Codec) else min(model.size, _LARGEST_SIDE)

    @property
    def size(self) -> int:
        return self.model.size

    @property
    def device(self) -> torch.device:
        return self.model.device

    def synthesize(self, code: Code) -> Tensor:
        return self.model.decode(code)

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        return self.model.sample(count, rng, truncation)

    def decoding_state(self) -> dict[str, Tensor]:
        return self.model.decoding_state()

    def facts(self) -> dict[str, Any]:
        return self.model.facts()

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.model.latent_shape

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        return self.model.detail_shapes
