"""Codes, and what a model can do with them: encode, decode and sample."""

from __future__ import annotations

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import torch
from torch import Tensor, nn

from latentia.core.config import ModelConfig, Settings
from latentia.core.edits import STRONGEST
from latentia.core.errors import LatentiaError
from latentia.core.mixture import Mixture

USUAL_RANGE = 4.0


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
        """The code on another device."""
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


class Ranges(dict[str, float]):
    """How far each direction is useful, either way, in standard deviations; by default 4."""

    def __missing__(self, name: str) -> float:
        return USUAL_RANGE

    def of(self, names: Iterable[str]) -> dict[str, float]:
        """The range of each of these, which an edit must be able to reach."""
        for name in (found := {name: self[name] for name in names}):
            if not 0 < found[name] <= STRONGEST:
                raise LatentiaError(
                    f"The range of {name} is {found[name]}. Give one above 0, up to {STRONGEST}."
                )
        return {name: float(reach) for name, reach in found.items()}


class Decoder(nn.Module, ABC):
    """Turns codes into images, (B, 3, H, W) in about [-1, 1].

    Attributes:
        directions: Named offsets of the latent's shape, each one standard deviation long.
        ranges: How many deviations each direction is useful for, either way. It gives 4 for any
            name that has not been set.
        painter: The tensors of its `Painter`, if it has one. They redraw a photo's edit sharply.
        layered: The latent has a row for each layer, and the prior's rows are all equal.
        aspect: The images' height over their width.
        any_size: Images keep their own size, and their latents' size follows from it.
        takes_prior: A prior that is fitted to its codes is its usual one.
        unrefinable: Why its codes cannot be optimised, if they cannot.
        fitted_prior: One that `sample` uses in place of the family's own. No model file holds it.
    """

    layered = False
    aspect = 1.0
    any_size = False
    takes_prior = False
    unrefinable = ""
    fitted_prior: Mixture | None = None

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.directions: dict[str, Tensor] = {}
        self.ranges = Ranges()
        self.painter: dict[str, Tensor] = {}

    def decode(self, code: Code | Tensor) -> Tensor:
        """Full-size, unclipped images of codes, or of latents alone."""
        return self.synthesize(code if isinstance(code, Code) else Code(code))

    def sample(
        self,
        count: int,
        rng: torch.Generator | None = None,
        truncation: float = 1.0,
        label: int | None = None,
    ) -> Tensor:
        """Latents from the prior, pulled towards its mean by a `truncation` below 1.

        Args:
            rng: On the CPU; by default torch's global one.
            label: The class, for a conditional model. By default all are equally likely.
        """
        rng = rng or torch.default_generator
        if label is None and self.fitted_prior:
            drawn = self.fitted_prior.sample(count, rng, truncation)
            return drawn.view(count, *self.latent_shape).to(self.device)
        if label is None:
            return self.sample_prior(count, rng, truncation)
        return self.sample_class(label, count, rng, truncation)

    @abstractmethod
    def synthesize(self, code: Code) -> Tensor:
        """A family's own part of `decode`."""

    @abstractmethod
    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        """A family's own part of `sample`."""

    def sample_class(
        self, label: int, count: int, rng: torch.Generator, truncation: float
    ) -> Tensor:
        """A conditional family's own part of `sample`."""
        raise LatentiaError(f"The model has no class {label}. `latentia info` counts them.")

    def skip_samples(self, count: int, rng: torch.Generator) -> None:
        """Advance `rng` as `sample` does. A prior that is slow does less."""
        self.sample(count, rng)

    @abstractmethod
    def decoding_state(self) -> dict[str, Tensor]:
        """The tensors that give a code its meaning."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `info` says of this kind of model, starting with `generator` and `encoder`."""

    @property
    @abstractmethod
    def latent_shape(self) -> tuple[int, ...]:
        """The shape of one image's latent."""

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shapes of one image's detail."""
        return {}

    def accepts(self, shapes: dict[str, tuple[int, ...]]) -> bool:
        """It can decode a code whose `latent` and detail have these shapes for one image."""
        latent = {"latent": self.latent_shape}
        return shapes in (latent, latent | self.detail_shapes)

    @property
    def can_sample(self) -> bool:
        """It has a prior."""
        return True

    def anchored(self, code: Code) -> Code:
        """`code` as that of an unedited image, for a model whose detail tells the two apart."""
        return code

    def at_size(self, size: int) -> Self:
        """The model for squares of this side. Only one of `any_size` can change its own."""
        if size != (self.input_size if isinstance(self, Codec) else self.size):
            raise LatentiaError("The model reads images at one size only. Leave --size out.")
        return self

    def with_prior(self, prior: Mixture) -> Self:
        """A copy that samples from `prior`."""
        other = self.shallow_copy()
        # `nn.Module` would add it to the weights of both, and a family skips by its own prior.
        vars(other).update(fitted_prior=prior, skip_samples=other.sample)
        return other

    def shallow_copy(self) -> Self:
        """A model with the very same weights, to which directions can be added apart."""
        other = copy.copy(self)
        other.directions, other.ranges = dict(self.directions), Ranges(self.ranges)
        return other

    def with_sampler(self, settings: Settings) -> Self:
        """A copy with other settings of its diffusion's sampler."""
        raise LatentiaError("Only a diffusion model has a sampler and steps. Leave them out.")

    @property
    def batch_size(self) -> int:
        return images_per_batch(self.size)

    @property
    def size(self) -> int:
        """The width of the images that `decode` returns."""
        return self.config.size

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers()), torch.empty(0)).device

    def fingerprint(self) -> str:
        """Equal for two models exactly when they decode with the same weights."""
        return checksum(self.decoding_state())


class Codec(Decoder):
    """A decoder that can also find the code of an image."""

    @property
    @abstractmethod
    def input_size(self) -> int:
        """The width of the images that `encode` works on."""

    @abstractmethod
    def encode(self, images: Tensor) -> Code:
        """The codes of images, (B, 3, H, W) in [-1, 1]."""

    def encode_latent(self, images: Tensor) -> Tensor:
        """`encode(images).latent`, which some models find far sooner without the detail."""
        return self.encode(images).latent


def images_per_batch(side: int, most: int = 64) -> int:
    """As many images of this side as fit comfortably in a laptop's memory."""
    return max(1, min(most, 512**2 // side**2))


def require_images(images: Tensor) -> None:
    if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
        raise ValueError(
            f"images must be floats in [-1, 1] of shape (B, 3, H, W), "
            f"not {images.dtype} of shape {tuple(images.shape)}"
        )


def checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.detach().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
