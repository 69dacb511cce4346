"""A stage of an encoder's training: what learns in it, and from which pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn

from latentia.families.encoders.reconstruction import ReconstructionLoss
from latentia.training.recipe import Terms


class Batch(NamedTuple):
    """One step's square images. `share` is how much of FSE's detail counts so far."""

    images: Tensor
    loss: ReconstructionLoss
    share: Tensor


class Output(NamedTuple):
    latent: Tensor
    made: Tensor
    terms: Terms


@dataclass(frozen=True)
class Stage:
    """What learns together.

    Attributes:
        latent: The stage decides the latent, so the losses on latents apply.
    """

    trained: Sequence[nn.Module]
    forward: Callable[[Batch], Output]
    latent: bool = True
