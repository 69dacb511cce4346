"""What every part of an evaluation works with: the images, the extractors and the references."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.core.processes import in_turns
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, read_framed
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import Source
from latentia.metrics.extractors import Extracted, FeatureExtractors, FeatureSet, batch_size
from latentia.metrics.results import Evaluation
from latentia.metrics.statistics import cached_statistics
from latentia.networks.fast.packing import lower_precision
from latentia.networks.layers import resize

SHOWN = 8
T = TypeVar("T")


class Evaluator:
    """Real images are read as training reads them, then resized exactly as made ones are.

    Attributes:
        training: The training images, if samples are scored and there are any.
        pictures: The first few of each kind of picture that was scored.
    """

    def __init__(
        self,
        framing: Framing,
        sources: Sequence[Source],
        extractors: FeatureExtractors,
        reporter: Reporter,
        training: Sequence[Source],
        statistics: Path | None,
    ) -> None:
        self.settings, self.reporter = extractors.settings, reporter
        self.framing, self.statistics = framing, statistics
        self.size = self.settings.size or framing.size
        self.height = round(self.size * framing.aspect)
        self.batch_size = batch_size(max(self.size, framing.size))
        self.extractors = extractors.at_side(self.height)
        self.images, self._has_aligned = self.read(sources, self.settings.limit)
        self.pictures: dict[str, Tensor] = {}
        self.scored(self.images.batch(range(len(self.images))[:SHOWN]), "input")
        self.notes: list[str] = []
        samples = "generation" in self.settings.parts
        self.training = self.read(training)[0] if samples and training else None
        if samples and not training:
            cause = "Closeness to the training images needs them. Name them with --train."
            self.extractors.give_up(self.settings.wanted(["nearest"]), cause)

    def read(self, sources: Sequence[Source], limit: int | None = None) -> tuple[ImageSet, bool]:
        """`read_framed` in a fixed random order, so that any stretch is a fair sample."""
        chosen = random.Random(0).sample(sources, len(sources))[:limit]
        images, has_aligned = read_framed(chosen, self.framing, self.reporter)
        self.extractors.require_sets(len(images))
        return images, has_aligned

    def each(
        self,
        count: int,
        label: str,
        work: Callable[[range], T],
        skip: Callable[[range], None] | None = None,
    ) -> Iterator[T]:
        """What `work` gives for each batch of `count` numbers. Several processes take turns."""
        step = self.batch_size
        batches = [range(count)[start : start + step] for start in range(0, count, step)]
        tracked = self.reporter.track(batches, label, len(batches))
        # The leader keeps the pictures that are shown.
        return in_turns(tracked, work, skip, led=-(-SHOWN // step))

    def over(
        self, images: ImageSet, label: str, work: Callable[[Tensor], T], limit: int | None = None
    ) -> Iterator[T]:
        """`each`, for the images at the model's input size."""
        count, device = len(range(len(images))[:limit]), self.extractors.device
        return self.each(count, label, lambda rows: work(images.batch(rows).to(device)))

    def decode(self, model: Decoder, code: Code | Tensor) -> Tensor:
        """In the precision of the commands' pictures, unless the scores are to be exact."""
        with nullcontext() if self.settings.exact else lower_precision():
            return model.decode(code)

    def scored(self, images: Tensor, shown_as: str | None = None) -> Tensor:
        """Pictures as they are scored: clipped, and at the scoring size."""
        images = resize(images.float().clamp(-1, 1), self.size)
        if shown_as is not None:
            self.show(images, shown_as)
        return images

    def show(self, scored: Tensor, kind: str) -> None:
        earlier = self.pictures.get(kind, scored[:0].cpu())
        self.pictures[kind] = torch.cat((earlier, scored[: SHOWN - len(earlier)].cpu()))

    def shows_more(self, kind: str) -> bool:
        return len(self.pictures.get(kind, ())) < SHOWN

    def extract(self, images: Tensor) -> Extracted:
        return self.extractors.extract(self.scored(images))

    @property
    def preprocessing(self) -> str:
        side, aspect = self.framing.size, self.framing.aspect
        part = "square" if aspect == 1 else f"crop of aspect {aspect}"
        read = f"central {part}, antialiased bilinear to {side} px, sRGB"
        if self._has_aligned:
            read = f"faces aligned to FFHQ's square at {side} px, sRGB"
        return read + (f"; then resized to {self.size} px" if self.size != side else "")

    def reference(
        self, images: ImageSet, limit: int | None = None, file: Path | None = None
    ) -> FeatureSet:
        """The statistics of real images, from disk if they were made before."""
        provenance = {
            "preprocessing": self.preprocessing,
            **{name: net.describe(self.size) for name, net in self.extractors.set_networks.items()},
            "image count": str(len(range(len(images))[:limit])),
            "images' checksum": images.fingerprint[:16],
        }
        batches = self.over(images, "Reference", self.extract, limit)
        return cached_statistics(provenance, self.extractors, batches, file)

    @cached_property
    def real(self) -> FeatureSet:
        return self.reference(self.images, file=self.statistics)

    def result(self, made: int, **scores: Any) -> Evaluation:
        """The scores with how they were made, for a set of `made` pictures."""
        extractors, side = self.extractors, self.height
        return Evaluation(
            **scores,
            size=self.size,
            preprocessing=self.preprocessing,
            methods=extractors.methods("pairs", side) | extractors.methods("sets", side),
            missing=extractors.missing,
            notes=self.notes + extractors.bias_notes(min(made, len(self.images))),
            pictures=self.pictures,
        )
