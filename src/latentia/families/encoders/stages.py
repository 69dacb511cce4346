"""A stage of an encoder's training: what learns in it, and from which pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn

from latentia.families.encoders.reconstruction import ReconstructionLoss
from latentia.training.recipe import Terms


class Batch(NamedTuple):
    """One step's square images. `share` is how much of the detail counts so far."""

    images: Tensor
    loss: ReconstructionLoss
    share: Tensor


class Output(NamedTuple):
    """`guide` is the latent of an e4e that learns beside the encoder, and takes e4e's losses."""

    latent: Tensor
    made: Tensor
    terms: Terms
    guide: Tensor | None = None


@dataclass(frozen=True)
class Stage:
    """What learns together.

    Attributes:
        latent: The stage decides the latent, so the losses on latents apply.
    """

    trained: Sequence[nn.Module]
    forward: Callable[[Batch], Output]
    latent: bool = True
