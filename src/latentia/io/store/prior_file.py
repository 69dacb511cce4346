"""A prior that was fitted to codes, and its small file."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, field
from math import prod
from os import PathLike
from pathlib import Path
from typing import Self, TypeVar

import torch
from torch import Tensor

from latentia.core.codec import Decoder
from latentia.core.config import MixtureShape
from latentia.core.defaults import PriorKind
from latentia.core.errors import LatentiaError
from latentia.core.mixture import Mixture
from latentia.io.files import is_same_input, mark, marked_input, not_ours, require_writable
from latentia.io.store.container import open_container, require_same_kind, write_container

SUFFIX = ".prior"
Model = TypeVar("Model", bound=Decoder)


@dataclass(frozen=True)
class Prior:
    """Draws new latents like those that it was fitted to.

    Attributes:
        decoder: The fingerprint of the model whose codes those were, if it is known.
        digests: Those of the codes or pictures, which tell an earlier file of theirs from others.
    """

    mixture: Mixture = field(repr=False)
    latent_shape: tuple[int, ...]
    decoder: str | None = None
    digests: Collection[str] = field(default=(), repr=False)

    @property
    def kind(self) -> PriorKind:
        """One of standard, gaussian, kmeans, mixture and flow."""
        return self.mixture.shape.kind

    def sample(self, count: int = 1, *, seed: int = 0, truncation: float = 1.0) -> Tensor:
        """Latents, (count, ...), pulled towards their mean by a `truncation` below 1."""
        if count < 1:
            raise LatentiaError(f"Ask for 1 or more latents, not {count}.")
        drawn = self.mixture.sample(count, torch.Generator().manual_seed(seed), truncation)
        return drawn.view(count, *self.latent_shape)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .prior file. It replaces only a prior of the same codes or pictures."""
        check_prior_target(Path(path), self.digests)
        shapes = {"shape": self.mixture.shape.model_dump(), "latent_shape": self.latent_shape}
        header = {**shapes, "decoder": self.decoder, "mark": mark(self.digests)}
        write_container(Path(path), "prior", header, self.mixture.state_dict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The prior in a file that `save` wrote."""
        with open_container(Path(path), "prior") as (header, tensors):
            shape = tuple(header["latent_shape"])
            # It takes no memory, whatever the header claims.
            with torch.device("meta"):
                mixture = Mixture(MixtureShape(**header["shape"]), prod(shape))
            mixture.load_state_dict({k: x.float() for k, x in tensors.items()}, assign=True)
            if min(shape, default=1) < 1 or mixture.weights.min() < 0 or not mixture.weights.any():
                raise ValueError("nothing could be drawn")
            digests = (marked_input(header["mark"]) or "").split()
            return cls(mixture, shape, header["decoder"], digests)


def is_prior_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def check_prior_target(path: Path, digests: Collection[str]) -> None:
    if not is_prior_file(path):
        raise LatentiaError(f"{path} will be a file of a prior. End its name in {SUFFIX}.")
    require_writable(path)
    require_same_kind(path, "prior")
    if path.exists() and not is_same_input(" ".join(Prior.load(path).digests), digests):
        raise not_ours(path, "from this input")


def sampling_from(prior: Prior, model: Model, name: object = "The prior") -> Model:
    """A copy of `model` that draws from `prior`. A first stage takes the size of its codes."""
    if prior.decoder not in (None, model.fingerprint()):
        raise LatentiaError(f"{name} was fitted to another model's codes. Fit one to this model's.")
    sized, shape = model, prior.latent_shape
    if model.any_size and len(shape) == len(model.latent_shape) and shape != model.latent_shape:
        sized = model.at_size(model.size * shape[-1] // model.latent_shape[-1])
    # A table holds each code as one row, whatever its shape was.
    if shape not in (sized.latent_shape, (prod(sized.latent_shape),)):
        raise LatentiaError(
            f"{name} is for codes of shape {shape}, and the model's have {model.latent_shape}. "
            "Fit one to this model's."
        )
    other = sized.with_prior(copy.deepcopy(prior.mixture))
    other.directions = dict(sized.directions)
    return other
