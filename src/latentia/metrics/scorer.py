"""Scores of image tensors, for use in someone else's loop."""

from typing import Any, Literal

import torch
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.core.settings import checked
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.extractors import FEWEST, FeatureExtractors, FeatureSet, batch_size
from latentia.metrics.registry import registered

Range = Literal["0..255", "0..1", "-1..1"]


class Scorer:
    """Loads the networks of `metrics` once. Other keywords are settings, such as `dino_size`."""

    def __init__(self, *metrics: str, **settings: object) -> None:
        config = checked(EvaluationConfig, {"metrics": metrics or None, "exact": True} | settings)
        self._extractors = FeatureExtractors(config)

    def pairs(self, made: Tensor, real: Tensor, *, pixels: Range) -> dict[str, Tensor]:
        """Each score of each pair of images, (B, 1 or 3, H, W), as (B,)."""
        made, real = _signed(made, real, pixels=pixels)
        if made.shape != real.shape:
            raise LatentiaError(f"The shapes {tuple(made.shape)} and {tuple(real.shape)} differ.")
        extractors, step = self._extractors.at_side(min(real.shape[2:])), batch_size(real.shape[3])
        parts = [*map(extractors.pair, made.split(step), real.split(step))]
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def sets(self, made: Tensor, real: Tensor, *, pixels: Range) -> dict[str, Any]:
        """The distances between two sets of images, with their counts, floor and methods."""
        extractors, (made, real) = self._extractors, _signed(made, real, pixels=pixels)
        if not extractors.set_networks:
            raise LatentiaError("None of this scorer's metrics compares sets. Ask for frechet.")
        if made.shape[1:] != real.shape[1:] or min(len(made), len(real)) < FEWEST:
            raise LatentiaError(f"Each set needs {FEWEST} or more images, all of one size.")
        shuffled = real[torch.randperm(len(real), generator=torch.Generator().manual_seed(0))]
        a, b = (
            FeatureSet(extractors, map(extractors.extract, x.split(batch_size(x.shape[3]))))
            for x in (made, shuffled)
        )
        return a.against(b).as_dict() | {
            "methods": extractors.methods("sets", real.shape[-1]),
            "missing": {k: x for k, x in extractors.missing.items() if k in registered("sets")},
            "notes": extractors.bias_notes(min(len(made), len(real))),
        }


def _signed(*batches: Tensor, pixels: Range) -> list[Tensor]:
    """The batches as RGB in [-1, 1], provided that their values fit the declared range."""
    ranges = {"0..255": (0, 255), "0..1": (0, 1), "-1..1": (-1, 1)}
    if pixels not in ranges:
        raise LatentiaError(f"pixels is {pixels!r}; declare one of {', '.join(ranges)}.")
    black, white = ranges[pixels]
    for images in batches:
        if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.numel():
            raise LatentiaError(f"Images must be (B, 1 or 3, H, W), not {tuple(images.shape)}.")
        low, high = (float(x) for x in images.detach().aminmax())
        # Decoders overshoot a little, which is clipped and no mistake.
        slack = 0.4 * (white - black)
        narrow = {"0..255": images.is_floating_point() and high < 2, "-1..1": low >= 0}
        if not black - slack <= low <= high <= white + slack or narrow.get(pixels):
            raise LatentiaError(
                f"Values from {low:.3g} to {high:.3g} do not look like {pixels}. Declare their "
                "true range; or, if they do fill so little of it, convert them to 0..1."
            )
    scaled = ((x.detach().float() - black) * 2 / (white - black) - 1 for x in batches)
    return [images.clamp(-1, 1).expand(-1, 3, -1, -1) for images in scaled]
