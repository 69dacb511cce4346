"""The metrics that were asked for, with their networks, applied to pairs and sets of images."""

import copy
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from latentia.core.codec import images_per_batch
from latentia.core.devices import has_fast_bfloat16, pick_device
from latentia.core.errors import LatentiaError, Unavailable
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.distances import NEIGHBOURS, frechet
from latentia.metrics.features import Features
from latentia.metrics.registry import PART_METRICS, Compares, Metric, registered
from latentia.metrics.results import SetScores, Spread
from latentia.networks.arcface import ArcFace
from latentia.networks.extractors import (
    Classifier,
    Dino,
    Extractor,
    Inception,
    TorchvisionInception,
)
from latentia.networks.pretrained import Lpips

# Each half of a set needs a picture and its neighbours.
FEWEST = 2 * (NEIGHBOURS + 1)
# For each network, a batch's vectors and any logits.
Extracted = dict[str, tuple[Tensor, Tensor | None]]
_INCEPTIONS = {"tensorflow": Inception, "torchvision": TorchvisionInception}
_OWN_INCEPTION = "inception", "torchvision"
_NETWORKS: dict[str, Callable[[EvaluationConfig], Any]] = {
    "vgg": lambda given: Lpips(given.lpips_file, "--lpips-file"),
    "arcface": lambda given: ArcFace.read(given.arcface_file),
    "dino": lambda given: Dino(given.dino_folder, given.dino_size),
    "inception": lambda given: _INCEPTIONS[given.inception](given.inception_file),
}


def batch_size(side: int) -> int:
    """For scored pictures. Another cap would give a seed other samples."""
    return images_per_batch(side, 50)


class FeatureExtractors:
    """Loads all that `settings` need, so that nothing can fail for want of a network later.

    Attributes:
        missing: Why each metric that cannot be had is left out.
    """

    def __init__(self, settings: EvaluationConfig) -> None:
        known = [*registered(), *PART_METRICS]
        if unknown := [name for name in settings.metrics or () if name not in known]:
            listed = ", ".join(map(repr, known))
            raise LatentiaError(f"There is no metric {unknown[0]!r}. Choose among {listed}.")
        self.settings, self.device = settings, pick_device(settings.device)
        paired = settings.sections() - {"generation", "latent"}
        self.asked = {
            name: metric
            for name, metric in registered().items()
            if settings.wants(name) and (paired or metric.compares == "sets" or not metric.network)
        }
        self.missing: dict[str, str] = {}
        self._networks: dict[str | None, Any] = {}
        for key in dict.fromkeys(x.network for x in self.asked.values() if x.network):
            try:
                network = _NETWORKS[key](settings)
                self._networks[key] = network.to(self.device, self._precision(key))
            except Unavailable as error:
                if settings.metrics:
                    raise
                self.give_up([k for k, x in self.asked.items() if x.network == key], str(error))

    def _precision(self, network: str) -> torch.dtype:
        """The standard Inception and ArcFace stay as they were for the published figures."""
        given, device = self.settings, self.device
        if network == "dino" and given.dino_precision:
            return getattr(torch, given.dino_precision)
        free = network in ("vgg", "dino") or (network, given.inception) == _OWN_INCEPTION
        lowered = free and not given.exact and device.type == "cpu" and has_fast_bfloat16(device)
        return torch.bfloat16 if lowered else torch.float32

    def metrics(self, compares: Compares) -> dict[str, Metric]:
        """Those that can be had."""
        asked = self.asked.items()
        return {k: x for k, x in asked if x.compares == compares and k not in self.missing}

    @property
    def set_networks(self) -> dict[Any, Extractor]:
        """The networks that compare sets. With none, no sets are compared."""
        return {x.network: self._networks[x.network] for x in self.metrics("sets").values()}

    def give_up(self, names: Iterable[str], cause: str, mend: str = "") -> None:
        """Leave these metrics out, which is an error if they were asked for by name."""
        for name in names:
            if self.settings.metrics:
                raise LatentiaError(f"{cause} {mend}".strip())
            self.missing[name] = cause

    def at_side(self, side: int) -> Self:
        """A copy with the same networks, less the metrics that need larger pictures."""
        other = copy.copy(self)
        other.missing = dict(self.missing)
        for name, metric in self.asked.items():
            if side < metric.smallest and name not in self.missing:
                cause = f"{name} needs pictures of {metric.smallest} px or more, and these have"
                other.give_up([name], f"{cause} {side}.", "Leave it out of the metrics.")
        return other

    def require_sets(self, count: int) -> None:
        """Give up the set-against-set scores if a set of `count` is too small for them."""
        if count < FEWEST:
            cause = f"Comparing sets needs {FEWEST} or more images in each, and one has {count}."
            self.give_up(self.metrics("sets"), cause, "Give more images.")

    def remembering(self) -> AbstractContextManager[None]:
        """Within it, LPIPS reads each tensor only once."""
        return self._networks["vgg"].remembering() if "vgg" in self._networks else nullcontext()

    @torch.no_grad()
    def pair(self, made: Tensor, real: Tensor, *only: str) -> dict[str, Tensor]:
        """Each score of each pair, (B,), or `only` some scores."""
        images, scores = (made.to(self.device), real.to(self.device)), {}
        for name, metric in self.metrics("pairs").items():
            if name in only or not only:
                network = [self._networks[metric.network]] if metric.network else []
                scores[name] = metric.compute(*network, *images).cpu()
                if scores[name].shape != made.shape[:1]:
                    raise LatentiaError(f"The metric {name} must give one score for each image.")
        return scores

    @torch.no_grad()
    def extract(self, images: Tensor) -> Extracted:
        found: Extracted = {}
        for name, network in self.set_networks.items():
            vectors = network(images.to(self.device))
            logits = network.logits(vectors).cpu() if isinstance(network, Classifier) else None
            found[name] = vectors.cpu(), logits
        return found

    def methods(self, compares: Compares, side: int) -> dict[str, str]:
        """How each score that can be had is made."""
        methods = {}
        for name, metric in self.metrics(compares).items():
            own = metric.method if isinstance(metric.method, str) else metric.method(side)
            reader = self.set_networks.get(metric.network) if compares == "sets" else None
            if metric.network == "vgg" and self._precision("vgg") == torch.bfloat16:
                own += ", in bfloat16"
            known = filter(None, (reader.describe(side) if reader else "", own))
            methods[name] = "; ".join(known) or f"as {metric.compute.__module__} defines it"
        return methods

    def bias_notes(self, count: int) -> list[str]:
        """A warning for each Fréchet distance that has fewer pictures than features."""
        return [
            f"{name} has {count} pictures for {width} features, so it is biased far "
            "upwards. Compare it only at equal counts, and with its floor."
            for name, x in self.metrics("sets").items()
            if x.compute is frechet and count <= (width := self._networks[x.network].width)
        ]


class FeatureSet:
    """A set of images as the extractors see it."""

    def __init__(self, extractors: FeatureExtractors, batches: Iterable[Extracted] = ()) -> None:
        self.metrics = extractors.metrics("sets")
        self.features = {name: Features() for name in extractors.set_networks}
        for batch in batches:
            self.add(batch)

    def add(self, batch: Extracted) -> None:
        for name, found in batch.items():
            self.features[name].add(*found)

    def against(self, real: Self, floor: SetScores | None = None) -> SetScores:
        """The scores of this set against `real`, beside the floor: by default, that of `real`."""
        return replace(self.scores(real), floor=floor or real.floor)

    def scores(self, real: Self) -> SetScores:
        return self._compare(self.features, real.features)

    @cached_property
    def floor(self) -> SetScores:
        """One half of this set against the other."""
        even, odd = ({k: x.half(side) for k, x in self.features.items()} for side in (0, 1))
        return self._compare(even, odd)

    def _compare(self, made: Mapping[Any, Features], real: Mapping[Any, Features]) -> SetScores:
        found = {k: x.compute(made[x.network], real[x.network]) for k, x in self.metrics.items()}
        scores = {name: x if isinstance(x, Spread) else float(x) for name, x in found.items()}
        return SetScores([next(iter(side.values())).count for side in (made, real)], scores)
