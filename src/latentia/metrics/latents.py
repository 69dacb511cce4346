"""The parts of an evaluation that look at codes."""

from math import prod

import torch
from torch import Tensor

from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.analysis.priors import fit_prior
from latentia.core.codec import Codec, Decoder
from latentia.core.config import PriorKind
from latentia.core.errors import LatentiaError
from latentia.io.images.dataset import ImageSet
from latentia.metrics.bench import Bench
from latentia.metrics.collection import Scores

_MOST_CODES, _MOST_VALUES = 10_000, 1 << 25


def _latents(bench: Bench, model: Codec, images: ImageSet, limit: int | None = None) -> Tensor:
    return torch.cat(
        [*bench.over(images, "Encoding", lambda x: model.encode(x).latent.cpu(), limit)]
    )


def gaussianity(bench: Bench, model: Codec) -> Scores:
    """`diagnose`'s figures for the images' codes, under the key `latent`, if they can be had."""
    limit = max(100, min(_MOST_CODES, _MOST_VALUES // prod(model.latent_shape)))
    try:
        diagnosis = Diagnosis(_latents(bench, model, bench.images, limit), "The set")
    except LatentiaError as error:
        bench.missing["gaussianity"] = str(error)
        return {}
    bench.notes += diagnosis.notes
    return {"latent": diagnosis.shape}


def with_prior(
    bench: Bench, model: Decoder, images: ImageSet | None, kind: PriorKind, limit: int | None = None
) -> Decoder:
    """A copy of the model that samples from a prior fitted to the images' codes."""
    if images is None or not (model.takes_prior and isinstance(model, Codec)):
        raise LatentiaError(
            "--prior needs an AE, VAE or first stage, and its training images as --train."
        )
    return model.with_prior(fit_prior(_latents(bench, model, images, limit), kind))
