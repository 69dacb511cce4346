"""What the loop needs to know about a thing to train."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from latentia.core.codec import Codec, Decoder
from latentia.io.images.dataset import ImageSet

_MOST_LATENTS = 20_000
Terms = dict[str, Tensor]
# Shows progress through some numbers, given a label and their count.
Track = Callable[[Iterable[int], str, int], Iterable[int]]


@dataclass(frozen=True)
class Phase:
    """One optimiser's turn within a step.

    Attributes:
        loss: From a batch of images and the step's number to named, weighted terms.
        every: It runs on the steps that are multiples of this, from `start` and before `stop`.
        origin: The step from which the learning rate's decay counts.
        pace: The decay runs this many times as fast as the steps.
        pieces: `loss` is called on this many equal pieces of the batch, and their mean counts.
    """

    name: str
    optimizer: Optimizer
    loss: Callable[[Tensor, int], Terms]
    every: int = 1
    start: int = 0
    stop: int | None = None
    origin: int = 0
    pieces: int = 1
    pace: float = 1.0

    def is_due(self, step: int) -> bool:
        begun = self.start <= step and step % self.every == 0
        return begun and (self.stop is None or step < self.stop)


class Recipe(nn.Module, ABC):
    """Phases, and the networks and running values that they keep.

    Whatever outlives a step must be a parameter or buffer, so that checkpoints hold it, and all
    randomness must come from torch's global generator, which the loop seeds at each step. Of
    several processes, each sees a part of the batch, and the leader's buffers count.

    Attributes:
        fingerprints: Those of the weights that it starts from, by a name that a user understands.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fingerprints: dict[str, str] = {}

    @abstractmethod
    def phases(self) -> list[Phase]:
        """Called once, when the recipe is on its device."""

    @abstractmethod
    def result(self) -> Decoder:
        """The model to hand to the user now."""

    @abstractmethod
    def preview(self, images: Tensor) -> list[Tensor]:
        """Rows of pictures that show progress, given a few training images."""

    def error(self, preview: Sequence[Tensor], data: ImageSet) -> float:
        """How far `result` is from the images, to tell a run's best save.

        Losses cannot tell that, as their terms come and go. By default the preview's first two
        rows are taken for images and their reconstructions.
        """
        return float((preview[1] - preview[0]).cpu().double().square().mean())

    @abstractmethod
    def compile_parts(self) -> None:
        """Compile the parts that are worth it."""

    def prepare(self, data: ImageSet, folder: Path, track: Track) -> None:
        """Work that comes before any step, and may be kept in the run's `folder`."""

    def inputs(self, data: ImageSet, indices: Sequence[int], mirrored: Tensor) -> Tensor:
        """What the phases get for these images, of which some are to be `mirrored`."""
        images = data.batch(indices, next(self.parameters()).device)
        return torch.where(mirrored.to(images.device)[:, None, None, None], images.flip(3), images)

    def prefetch(self, data: ImageSet, indices: Sequence[int]) -> None:
        """Start on the next step's `inputs`."""
        data.prefetch(indices)

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        """Prepare `result` from the images, leaving the run as it is. Returns notes for the user.

        Before the run's end, a rough job will do.
        """
        return []

    def notes(self, data: ImageSet, step: int) -> list[str]:
        """What the user should know before `step` is taken."""
        return []

    def metrics(self) -> dict[str, float]:
        """Values to plot beside the losses."""
        return {}

    def is_steady(self, step: int) -> bool:
        """From `step` on, every step runs the same kernels in the same phases.

        A GPU can then replay them as graphs. So no loss may depend on the step, or move values
        to or from the CPU; `start_step` can do both, into buffers.
        """
        return False

    def start_step(self, step: int) -> None:
        """Prepare what the phases will read."""

    def finish_step(self, step: int) -> None:
        """Update running values once every phase has had its turn."""


@torch.no_grad()
def update_average(average: nn.Module, live: nn.Module, half_life: float, step: int) -> None:
    """Move `average` towards `live`, and copy its buffers.

    Early on the half-life is a twentieth of the steps so far, so the random start fades fast.
    """
    keep = 0.5 ** (1 / min(half_life, (step + 1) / 20))
    for old, new in zip(average.parameters(), live.parameters(), strict=True):
        old.lerp_(new, 1 - keep)
    for stale, fresh in zip(average.buffers(), live.buffers(), strict=True):
        stale.copy_(fresh)


@torch.no_grad()
def encode_subset(
    model: Codec, data: ImageSet, limit: int | None, step: int, mirror: bool = False
) -> Iterator[Tensor]:
    """The latents of an even spread of at most `limit` images, `step` at a time.

    With `mirror`, each is followed by that of its mirror image.
    """
    indices = range(0, len(data), -(-len(data) // (limit or _MOST_LATENTS)))
    for start in range(0, len(indices), step):
        images = data.batch(indices[start : start + step], model.device)
        yield model.encode_latent(
            torch.stack((images, images.flip(3)), 1).flatten(0, 1) if mirror else images
        )
