"""The parts of an evaluation that look at codes."""

from functools import cache
from math import prod

import torch
from torch import Tensor

from latentia.analysis.diagnosis.diagnosis import FEWEST, Diagnosis
from latentia.analysis.diagnosis.mardia import DIMENSIONS
from latentia.analysis.diagnosis.report import Gaussianity
from latentia.analysis.priors import fit_prior
from latentia.core.codec import Codec, Decoder
from latentia.core.defaults import PriorKind
from latentia.core.errors import LatentiaError
from latentia.io.images.dataset import ImageSet
from latentia.metrics.evaluator import Evaluator

_MOST_CODES, _MOST_VALUES = 10_000, 1 << 25


def _latents(evaluator: Evaluator, model: Codec, images: ImageSet, limit: int | None) -> Tensor:
    batches = evaluator.over(images, "Encoding", lambda x: model.encode_latent(x).cpu(), limit)
    return torch.cat([*batches])


def gaussianity(evaluator: Evaluator, model: Codec) -> Gaussianity | None:
    """`diagnose`'s figures for the images' codes, if they can be had."""
    limit = max(100, min(_MOST_CODES, _MOST_VALUES // prod(model.latent_shape)))
    try:
        diagnosis = Diagnosis(_latents(evaluator, model, evaluator.images, limit), "The set")
    except LatentiaError as error:
        evaluator.extractors.missing["gaussianity"] = str(error)
        return None
    evaluator.notes += diagnosis.notes
    return diagnosis.gaussianity


@cache
def example_gaussianity(count: int, width: int) -> Gaussianity | None:
    """The figures of random codes, which get every test that so many of this width can get."""
    rank = max(1, min(width, count - 2, DIMENSIONS[-1]))
    codes = torch.randn(rank + FEWEST, rank, generator=torch.Generator().manual_seed(0))
    return Diagnosis(codes, "Random codes").gaussianity if count >= FEWEST else None


def with_prior(
    evaluator: Evaluator,
    model: Decoder,
    images: ImageSet | None,
    kind: PriorKind,
    limit: int | None = None,
) -> Decoder:
    """A copy of the model that samples from a prior fitted to the images' codes."""
    if images is None or not (model.takes_prior and isinstance(model, Codec)):
        raise LatentiaError(
            "--prior needs an AE, VAE, first stage or wrapped model, and its training images as "
            "--train."
        )
    return model.with_prior(fit_prior(_latents(evaluator, model, images, limit), kind))
