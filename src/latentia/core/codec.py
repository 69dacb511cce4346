"""What a model can do: encode, decode and sample."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from latentia.config.models import AnyModel
from latentia.core.code import Code


class Decoder(nn.Module, ABC):
    """Turns codes into images, (B, 3, H, W) in about [-1, 1].

    Attributes:
        directions: Named offsets of the latent's shape, each one standard deviation long.
        painter: The tensors of its `Painter`, if it has one. They redraw a photo's edit sharply.
        layered: The latent has a row for each layer, and the prior's rows are all equal.
        aspect: The images' height over their width.
        any_size: Images keep their own size, and their latents' size follows from it.
    """

    layered = False
    aspect = 1.0
    any_size = False

    def __init__(self, config: AnyModel) -> None:
        super().__init__()
        self.config = config
        self.directions: dict[str, Tensor] = {}
        self.painter: dict[str, Tensor] = {}

    @abstractmethod
    def decode(self, code: Code) -> Tensor:
        """Full-size, unclipped images."""

    @abstractmethod
    def sample(self, count: int, rng: torch.Generator, truncation: float = 1.0) -> Tensor:
        """Latents from the prior, pulled towards its mean by a `truncation` below 1."""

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
        return True

    def anchored(self, code: Code) -> Code:
        """`code` as that of an unedited image, for a model whose detail tells the two apart."""
        return code

    @property
    def size(self) -> int:
        """The width of the images that `decode` returns."""
        return self.config.size

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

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
