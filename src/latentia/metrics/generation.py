"""Scores of a model's samples."""

from collections.abc import Iterator
from functools import reduce

import torch
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder
from latentia.io.images.dataset import ImageSet
from latentia.metrics.bench import Bench
from latentia.metrics.collection import Collection, Scores
from latentia.metrics.distances import nearest
from latentia.metrics.features import KEPT
from latentia.networks.layers import resize

_THUMBNAIL = 32
_THUMBNAILS = 2_000
# A batch of pictures as the extractors see it, and as thumbnails.
Seen = tuple[dict[str, Tensor], Tensor]


def seen(bench: Bench, images: Tensor) -> Seen:
    images = bench.scored(images, "samples")
    return bench.extracted(images), _thumbnails(images)


def samples(bench: Bench, model: Decoder, count: int) -> Iterator[Seen]:
    rng = torch.Generator().manual_seed(bench.settings.seed)
    return bench.each(
        count,
        "Sampling",
        lambda rows: seen(bench, model.decode(Code(model.sample(len(rows), rng)))),
        skip=lambda rows: model.skip_samples(len(rows), rng),
    )


def reconstructions(bench: Bench, model: Codec, images: ImageSet, limit: int | None) -> Collection:
    return bench.collect(images, "Reconstructing", lambda x: model.decode(model.encode(x)), limit)


def generation(
    bench: Bench,
    made: Iterator[Seen],
    count: int,
    training: ImageSet | None,
    codec: Codec | None = None,
    reconstructed: Collection | None = None,
) -> Scores:
    """The scores of `count` made pictures against each reference that there is.

    Args:
        reconstructed: The codec's reconstructions of the bench's images, if already collected.
    """
    collection = bench.collection()
    thumbnails: list[Tensor] = []
    for extracted, small in made:
        if collection:
            collection.include(extracted)
        if len(thumbnails) * bench.batch_size < _THUMBNAILS:
            thumbnails.append(small)
    scores: Scores = {"count": count}
    against = bench.settings.against if collection else ()
    if collection and "real" in against:
        # As many training images as samples make a floor at the very same counts.
        enough = training and len(training) >= count
        floor = bench.reference(training, count).scores(bench.real) if training and enough else None
        scores["real"] = collection.against(bench.real, floor)
    if collection and codec and "reconstructions" in against:
        own = reconstructed or reconstructions(bench, codec, bench.images, None)
        scores["reconstructions"] = collection.against(own)
    if collection and training and "training" in against:
        scores["training"] = collection.against(bench.reference(training))
    if collection and training and codec and "training_reconstructions" in against:
        own = reconstructions(bench, codec, training, count)
        scores["training_reconstructions"] = collection.against(own)
    if training and bench.settings.wants("nearest"):
        scores["nearest"] = _closeness(bench, torch.cat(thumbnails), collection, training)
    return scores


def _thumbnails(images: Tensor) -> Tensor:
    return resize(images, min(_THUMBNAIL, images.shape[-1])).flatten(1).cpu()


def _closeness(
    bench: Bench, made: Tensor, collection: Collection | None, training: ImageSet
) -> Scores:
    """How near samples lie to training images, beside how near unseen real images do."""
    unseen = bench.over(
        bench.images, "Shrinking", lambda x: _thumbnails(bench.scored(x)), _THUMBNAILS
    )
    queries = torch.cat([made, *unseen])

    def search(images: Tensor) -> Tensor:
        images = bench.scored(images)
        return nearest(queries, _thumbnails(torch.cat((images, images.flip(3))))) / queries.shape[1]

    gaps = reduce(torch.minimum, bench.over(training, "Searching", search))
    scores = {"pixels": _beside(gaps[: len(made)], gaps[len(made) :], len(training))}
    if collection and "dino" in collection.features:
        known = bench.reference(training).features["dino"].rows
        ours, real = (nearest(x.features["dino"].rows, known) for x in (collection, bench.real))
        scores["dino"] = _beside(ours, real, min(len(training), KEPT))
    return scores


def _beside(made: Tensor, real: Tensor, training: int) -> Scores:
    return {
        "counts": [len(made), training],
        "median": float(made.median()),
        "closer": float((made < real.quantile(0.01)).float().mean()),
        "floor": {"counts": [len(real), training], "median": float(real.median())},
    }
