"""Scores of a model's samples."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Codec
from latentia.io.images.dataset import ImageSet
from latentia.metrics.distances import nearest
from latentia.metrics.evaluator import Evaluator
from latentia.metrics.extractors import Extracted, FeatureSet
from latentia.metrics.results import GenerationScores, SetScores
from latentia.networks.layers import resize

_THUMBNAIL = 32
_THUMBNAILS = 2_000


def can_compare(evaluator: Evaluator) -> bool:
    """Whether samples would get any score."""
    copies = evaluator.training and evaluator.settings.wants("nearest")
    return bool(evaluator.extractors.set_networks or copies)


def generation(
    evaluator: Evaluator,
    count: int,
    draw: Callable[[range], Tensor],
    skip: Callable[[range], None] | None = None,
    codec: Codec | None = None,
    reconstructed: FeatureSet | None = None,
) -> GenerationScores:
    """The scores of `count` made pictures against each reference that there is.

    Args:
        draw: Gives a batch of them. `skip` is called instead for another process's batch.
        reconstructed: The codec's reconstructions of the evaluator's images, if already known.
    """
    extractors, training = evaluator.extractors, evaluator.training
    made, thumbnails = FeatureSet(extractors), list[Tensor]()

    def measure(rows: range) -> tuple[Extracted, Tensor]:
        images = evaluator.scored(draw(rows).to(extractors.device), "samples")
        return extractors.extract(images), _thumbnails(images)

    for extracted, small in evaluator.each(count, "Sampling" if skip else "Scoring", measure, skip):
        made.add(extracted)
        if len(thumbnails) * evaluator.batch_size < _THUMBNAILS:
            thumbnails.append(small)

    def reconstructions(model: Codec, images: ImageSet, limit: int | None = None) -> FeatureSet:
        def work(batch: Tensor) -> Extracted:
            return evaluator.extract(evaluator.decode(model, model.encode(batch)))

        return FeatureSet(extractors, evaluator.over(images, "Reconstructing", work, limit))

    scores: dict[str, Any] = {}
    against = evaluator.settings.against if made.metrics else ()
    if "real" in against:
        real = evaluator.real
        # As many training images as samples make a floor at the very same counts.
        enough = training and len(training) >= count
        floor = evaluator.reference(training, count).scores(real) if training and enough else None
        scores["real"] = made.against(real, floor)
    if codec and "reconstructions" in against:
        own = reconstructed or reconstructions(codec, evaluator.images)
        scores["reconstructions"] = made.against(own)
    if training and "training" in against:
        scores["training"] = made.against(evaluator.reference(training))
    if training and codec and "training_reconstructions" in against:
        scores["training_reconstructions"] = made.against(reconstructions(codec, training, count))
    if training and evaluator.settings.wants("nearest"):
        scores["nearest"] = _nearest(evaluator, torch.cat(thumbnails), made, training)
    return GenerationScores(count, **scores)


def _thumbnails(images: Tensor) -> Tensor:
    return resize(images, min(_THUMBNAIL, images.shape[-1])).flatten(1).cpu()


def _nearest(
    evaluator: Evaluator, small: Tensor, made: FeatureSet, training: ImageSet
) -> dict[str, SetScores]:
    """How near samples lie to training images, beside how near unseen real images do."""
    unseen = evaluator.over(
        evaluator.images, "Shrinking", lambda x: _thumbnails(evaluator.scored(x)), _THUMBNAILS
    )
    queries = torch.cat([small, *unseen])

    def search(images: Tensor) -> Tensor:
        images = evaluator.scored(images)
        return nearest(queries, _thumbnails(torch.cat((images, images.flip(3))))) / queries.shape[1]

    gaps = reduce(torch.minimum, evaluator.over(training, "Searching", search))
    scores = {"pixels": closeness(gaps[: len(small)], gaps[len(small) :], len(training))}
    if "dino" in made.features:
        known = evaluator.reference(training).features["dino"].rows
        ours, real = (nearest(x.features["dino"].rows, known) for x in (made, evaluator.real))
        scores["dino"] = closeness(ours, real, len(known))
    return scores


def closeness(made: Tensor, real: Tensor, training: int) -> SetScores:
    """From each made and each real picture's distance to the nearest of `training` images."""
    floor = SetScores([len(real), training], {"median": float(real.median())})
    closer = float((made < real.quantile(0.01)).float().mean())
    return SetScores(
        [len(made), training], {"median": float(made.median()), "closer": closer}, floor
    )
