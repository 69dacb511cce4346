"""Codes that carry their own change of the generator's kernels, for pivotal tuning."""

import copy
from collections.abc import Mapping
from itertools import chain
from typing import Self

import torch
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.families.stylegan2.synthesis import StyledLayer

_PREFIX = "tuned."
# Whole kernels would take 94 MB an image at 1024 px.
_RANK = 16


class Tunable(Decoder):
    """A model with a StyleGAN2 inside. Each kernel's offset is the product of two factors."""

    def untuned_detail(self) -> dict[str, Tensor]:
        """Factors for one image that change nothing yet."""
        rng, detail = torch.Generator().manual_seed(0), {}
        for number, layer in enumerate(self._styled_layers()):
            outputs, rest = layer.weight.flatten(1).shape
            rank = min(_RANK, outputs)
            # In the kernel's own scale, so that one learning rate suits every generator.
            size = float(layer.weight.detach().square().mean().sqrt()) / rank**0.5
            left = size * torch.randn(1, outputs, rank, generator=rng)
            detail[f"{_PREFIX}{number}.left"] = left.to(self.device)
            detail[f"{_PREFIX}{number}.right"] = left.new_zeros(1, rank, rest).to(self.device)
        return detail

    def decode(self, code: Code | Tensor) -> Tensor:
        if not (isinstance(code, Code) and any(x.startswith(_PREFIX) for x in code.detail)):
            return super().decode(code)
        rest = Code(
            code.latent, {k: x for k, x in code.detail.items() if not k.startswith(_PREFIX)}
        )
        rows = (slice(n, n + 1) for n in range(len(code)))
        return torch.cat([self._tuned(code[row].detail).synthesize(rest[row]) for row in rows])

    def accepts(self, shapes: dict[str, tuple[int, ...]]) -> bool:
        tuned = {name: shape for name, shape in shapes.items() if name.startswith(_PREFIX)}
        fits = not tuned or tuned == {k: x.shape[1:] for k, x in self.untuned_detail().items()}
        return fits and super().accepts({k: x for k, x in shapes.items() if k not in tuned})

    def _styled_layers(self) -> list[StyledLayer]:
        return [module for module in self.modules() if isinstance(module, StyledLayer)]

    def _tuned(self, detail: Mapping[str, Tensor]) -> Self:
        """A copy that shares all other tensors. Other threads may be decoding with this one."""
        shared = self.config, self.directions, self.painter, getattr(self, "encoder", None)
        memo = {id(x): x for x in chain(self.parameters(), self.buffers(), shared)}
        for number, layer in enumerate(self._styled_layers()):
            offset = detail[f"{_PREFIX}{number}.left"][0] @ detail[f"{_PREFIX}{number}.right"][0]
            memo[id(layer.weight)] = layer.weight + offset.view_as(layer.weight)
        return copy.deepcopy(self, memo)
