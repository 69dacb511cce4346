"""A set of images as the extractors see it, and its distance from another."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from latentia.metrics import distances
from latentia.metrics.features import Features, inception_score, tally_classes
from latentia.metrics.judges import Judges
from latentia.networks.extractors import Inception

Scores = dict[str, Any]
# Each half of a set needs a picture and its neighbours.
FEWEST = 2 * (distances.NEIGHBOURS + 1)


@torch.no_grad()
def extract(judges: Judges, images: Tensor) -> dict[str, Tensor]:
    """What a collection needs of these images."""
    found = {}
    for name, extractor in judges.extractors.items():
        found[name] = extractor(images.to(judges.device))
        if isinstance(extractor, Inception):
            found["logits"] = extractor.logits(found[name])
    return {name: x.cpu() for name, x in found.items()}


class Collection:
    """Add images in random order: the kept vectors and the halves are taken by position."""

    def __init__(self, judges: Judges, batches: Iterable[Tensor] = ()) -> None:
        self.judges = judges
        self.features = {name: Features() for name in judges.extractors}
        self.tally = torch.zeros(())
        for images in batches:
            self.add(images)

    def add(self, images: Tensor) -> None:
        self.include(extract(self.judges, images))

    def include(self, extracted: Mapping[str, Tensor]) -> None:
        if "logits" in extracted:
            start = self.features["inception"].count
            self.tally = self.tally + tally_classes(extracted["logits"], start)
        for name, features in self.features.items():
            features.add(extracted[name])

    def against(self, real: Self, floor: Scores | None = None) -> Scores:
        """The scores of this set against `real`, beside the floor: by default, that of `real`."""
        return self.scores(real) | {"floor": floor or real.floor}

    def scores(self, real: Self) -> Scores:
        return self._scores(self.features, real.features)

    @cached_property
    def floor(self) -> Scores:
        """One half of this set against the other. The Inception Score is the whole set's."""
        even, odd = ({k: x.half(side) for k, x in self.features.items()} for side in (0, 1))
        return self._scores(even, odd)

    def _scores(self, made: Mapping[str, Features], real: Mapping[str, Features]) -> Scores:
        wants = self.judges.settings.wants
        scores: Scores = {"counts": [next(iter(side.values())).count for side in (made, real)]}
        if "dino" in made:
            a, b = made["dino"], real["dino"]
            measures = {
                "frechet": lambda: distances.frechet(a.moments, b.moments),
                "kernel": lambda: distances.kernel_distance(a.rows, b.rows),
                "precision": lambda: distances.coverage(a.rows, b.rows),
                "recall": lambda: distances.coverage(b.rows, a.rows),
            }
            scores |= {name: measures[name]() for name in wants(*measures)}
        if "inception" in made and wants("fid"):
            scores["fid"] = distances.frechet(made["inception"].moments, real["inception"].moments)
        if "inception" in made and wants("inception_score"):
            scores["inception_score"] = inception_score(self.tally)
        return scores


def small_sample_notes(judges: Judges, count: int) -> list[str]:
    """A warning for each Fréchet distance that has fewer pictures than features."""
    return [
        f"{metric} has {count} pictures for {extractor.width} features, so it is biased far "
        "upwards. Compare it only at equal counts, and with its floor."
        for name, metric in (("dino", "frechet"), ("inception", "fid"))
        if (extractor := judges.extractors.get(name))
        and judges.settings.wants(metric)
        and count <= extractor.width
    ]
