"""A batch of images, as a model understands them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass(frozen=True)
class Code:
    """An editable latent, (B, ...), and whatever else the model keeps to restore each image."""

    latent: Tensor
    detail: Mapping[str, Tensor] = field(default_factory=dict)

    def moved(self, offset: Tensor) -> Code:
        """This code with `offset` added to the latent. The detail stays as it is."""
        return Code(self.latent + offset.to(self.latent), self.detail)

    def towards(self, other: Code, share: float) -> Code:
        """The code `share` of the way along the straight line to `other`, detail included.

        If only one of them has detail, as a photo beside a sample, it is left out.
        """
        shared = self.detail.items() if other.detail else ()
        detail = {name: x.lerp(other.detail[name], share) for name, x in shared}
        return Code(self.latent.lerp(other.latent, share), detail)

    def to(self, device: torch.device | str) -> Code:
        return Code(self.latent.to(device), {k: v.to(device) for k, v in self.detail.items()})

    def __len__(self) -> int:
        return len(self.latent)

    def __getitem__(self, rows: slice) -> Code:
        return Code(self.latent[rows], {k: v[rows] for k, v in self.detail.items()})

    @staticmethod
    def join(codes: Sequence[Code]) -> Code:
        """One batch from several."""
        detail = {name: torch.cat([c.detail[name] for c in codes]) for name in codes[0].detail}
        return Code(torch.cat([code.latent for code in codes]), detail)
