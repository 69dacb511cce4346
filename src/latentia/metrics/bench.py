"""What every part of an evaluation works with: the images, the judges and the references."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from latentia.analysis.moments import Moments
from latentia.core.errors import LatentiaError
from latentia.core.processes import in_turns
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, read_framed
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import Source
from latentia.metrics.collection import FEWEST, Collection, Scores, extract, small_sample_notes
from latentia.metrics.judges import SET_METRICS, Judges
from latentia.metrics.statistics import remembered
from latentia.networks.layers import resize

SHOWN = 8
T = TypeVar("T")


class Tally:
    """The running mean and deviation of each per-image score."""

    def __init__(self) -> None:
        self._moments: dict[str, Moments] = {}

    def add(self, scores: Mapping[str, Tensor]) -> None:
        for name, values in scores.items():
            if not values.isfinite().all():
                raise LatentiaError(f"The model's output has no finite {name}. Use another copy.")
            new = Moments.of(values.cpu()[:, None])
            self._moments[name] = self._moments[name] + new if name in self._moments else new

    def result(self) -> Scores:
        return {k: {"mean": float(x.mean), "std": float(x.std)} for k, x in self._moments.items()}


class Bench:
    """Real images are read as training reads them, then resized exactly as made ones are.

    Attributes:
        pictures: The first few of each kind of picture that was scored.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        framing: Framing,
        judges: Judges,
        reporter: Reporter,
        statistics: Path | None = None,
    ) -> None:
        self.judges, self.settings, self.reporter = judges, judges.settings, reporter
        self.input_size, self.size = framing.size, self.settings.size or framing.size
        self.framing, self.statistics, self.aspect = framing, statistics, framing.aspect
        self.height = round(self.size * self.aspect)
        self.missing = judges.missing(self.height)
        self.images, self._has_aligned = self._read(sources, self.settings.limit)
        self.pictures: dict[str, Tensor] = {}
        self.scored(self.images.batch(range(len(self.images))[:SHOWN]), "input")
        self.notes: list[str] = []
        self.compares = bool(judges.extractors)
        self.require_sets(len(self.images))

    def read(self, sources: Sequence[Source], limit: int | None = None) -> ImageSet:
        return self._read(sources, limit)[0]

    def _read(self, sources: Sequence[Source], limit: int | None) -> tuple[ImageSet, bool]:
        """The images in a fixed random order, so that any stretch of them is a fair sample."""
        chosen = random.Random(0).sample(sources, len(sources))[:limit]
        return read_framed(chosen, self.framing, self.reporter)

    def require_sets(self, count: int) -> None:
        """Give up the set-against-set scores if a set of `count` is too small for them."""
        if self.compares and count < FEWEST:
            names = (name for key in self.judges.extractors for name in SET_METRICS[key])
            cause = f"Comparing sets needs {FEWEST} or more images in each, and one has {count}."
            if self.settings.metrics:
                raise LatentiaError(f"{cause} Give more images.")
            self.missing |= dict.fromkeys(self.settings.wants(*names), cause)
            self.compares = False

    @property
    def batch_size(self) -> int:
        return max(1, min(50, 512**2 // max(self.size, self.input_size) ** 2))

    def each(
        self,
        count: int,
        label: str,
        work: Callable[[range], T],
        skip: Callable[[range], None] | None = None,
    ) -> Iterator[T]:
        """What `work` gives for each batch of `count` numbers. Several processes take turns."""
        step = self.batch_size
        batches = [range(start, min(start + step, count)) for start in range(0, count, step)]
        tracked = self.reporter.track(batches, label, len(batches))
        # The leader keeps the pictures that are shown.
        return in_turns(tracked, work, skip, led=-(-SHOWN // step))

    def over(
        self, images: ImageSet, label: str, work: Callable[[Tensor], T], limit: int | None = None
    ) -> Iterator[T]:
        """`each`, for the images at the model's input size."""
        count = len(range(len(images))[:limit])
        return self.each(count, label, lambda rows: work(images.batch(rows).to(self.judges.device)))

    def scored(self, images: Tensor, shown_as: str | None = None) -> Tensor:
        """Pictures as they are scored: clipped, and at the scoring size."""
        images = resize(images.float().clamp(-1, 1), self.size)
        if shown_as is not None:
            earlier = self.pictures.get(shown_as, images[:0].cpu())
            self.pictures[shown_as] = torch.cat((earlier, images[: SHOWN - len(earlier)].cpu()))
        return images

    def collection(self) -> Collection | None:
        return Collection(self.judges) if self.compares else None

    def extracted(self, images: Tensor) -> dict[str, Tensor]:
        return extract(self.judges, images) if self.compares else {}

    def collect(
        self, images: ImageSet, label: str, treat: Callable[[Tensor], Tensor], limit: int | None
    ) -> Collection:
        """What the extractors see in the images after `treat`."""
        collection = Collection(self.judges)
        for found in self.over(
            images, label, lambda x: self.extracted(self.scored(treat(x))), limit
        ):
            collection.include(found)
        return collection

    @property
    def preprocessing(self) -> str:
        part = "square" if self.aspect == 1 else f"crop of aspect {self.aspect}"
        read = f"central {part}, antialiased bilinear to {self.input_size} px, sRGB"
        if self._has_aligned:
            read = f"faces aligned to FFHQ's square at {self.input_size} px, sRGB"
        return read + (f"; then resized to {self.size} px" if self.size != self.input_size else "")

    def reference(
        self, images: ImageSet, limit: int | None = None, file: Path | None = None
    ) -> Collection:
        """The statistics of real images, from disk if they were made before."""
        making = {
            "preprocessing": self.preprocessing,
            **{name: net.describe(self.size) for name, net in self.judges.extractors.items()},
            "image count": str(len(range(len(images))[:limit])),
            "images' checksum": images.fingerprint[:16],
        }
        make = partial(self.collect, images, "Reference", lambda x: x, limit)
        return remembered(making, self.judges, make, file)

    @cached_property
    def real(self) -> Collection:
        return self.reference(self.images, file=self.statistics)

    def account(self, fewest: int) -> Scores:
        """How the scores were made. `fewest` is the size of the smallest set compared."""
        methods = self.judges.methods(self.height)
        return {
            "size": self.size,
            "preprocessing": self.preprocessing,
            "methods": {name: text for name, text in methods.items() if name not in self.missing},
            "missing": self.missing,
            "notes": self.notes + small_sample_notes(self.judges, fewest) * self.compares,
        }
