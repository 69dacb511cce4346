"""The parts of an evaluation, put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from latentia.analysis.edits import edit_offset, usable_directions
from latentia.analysis.refined import with_refinement
from latentia.core.codec import Codec, Decoder
from latentia.core.edits import parse_edits
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, suited
from latentia.io.images.batch import first_side
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import Source
from latentia.metrics import paired
from latentia.metrics.bench import Bench
from latentia.metrics.collection import Scores
from latentia.metrics.generation import generation, samples, seen
from latentia.metrics.judges import Judges
from latentia.metrics.latents import gaussianity, with_prior

COMPONENTS, _CODES = 4, 200


@dataclass(frozen=True)
class Result:
    """Scores as plain values, and a few pictures of each kind that was scored."""

    scores: Scores
    pictures: dict[str, Tensor]


@torch.no_grad()
def evaluate_model(
    model: Decoder,
    sources: Sequence[Source],
    judges: Judges,
    reporter: Reporter,
    training: Sequence[Source] = (),
    statistics: Path | None = None,
    aligned: bool | None = None,
) -> Result:
    """Score `model` on images that it was not trained on."""
    settings, model = judges.settings, model.to(judges.device)
    model = suited(model, sources, settings.size if model.any_size else None)
    reads = isinstance(model, Codec) or settings.refine
    codec = with_refinement(model, settings.refine) if reads else None
    bench = Bench(sources, Framing.of(codec or model, aligned), judges, reporter, statistics)
    known = _training(bench, training) if "generation" in settings.parts else None
    directions, offsets = _moves(bench, model) if codec else ({}, {})
    scores: Scores = {"count": len(bench.images)}
    reconstructed, count = None, settings.samples or len(bench.images)
    if codec:
        if {"reconstruction", "editing"} & set(settings.parts):
            scores["reconstruction"], reconstructed = paired.reconstruction(bench, codec)
        if settings.mask:
            scores["masked"] = paired.masked(bench, codec, settings.mask, [*offsets.values()][0])
        if "round_trip" in settings.parts:
            scores["round_trip"], scores["round_trips"] = paired.round_trips(bench, codec, offsets)
        if "editing" in settings.parts:
            scores["editing"] = paired.editing(bench, codec, directions, scores["reconstruction"])
        if "latent" in settings.parts and settings.wants("gaussianity"):
            scores |= gaussianity(bench, codec)
    else:
        bench.notes.append(
            "The model has no encoder, so without --refine only its samples are scored."
        )
    if "generation" in settings.parts and not (model.can_sample or settings.prior):
        bench.notes.append("The model has no prior for this size, so no samples are scored.")
    elif "generation" in settings.parts and (bench.compares or known and settings.wants("nearest")):
        if settings.prior:
            model = with_prior(bench, model, known, settings.prior)
            bench.notes.append(f"Samples are from a refitted prior: {model.facts()['prior']}.")
        made = samples(bench, model, count)
        scores["generation"] = generation(bench, made, count, known, codec, reconstructed)
    if len(scores) == 1:
        causes = " ".join(dict.fromkeys([*bench.missing.values(), *bench.notes]))
        raise LatentiaError(f"None of the scores asked for can be given. {causes}".strip())
    facts = {"decoder": model.fingerprint(), "seed": settings.seed}
    return Result(scores | facts | bench.account(min(count, len(bench.images))), bench.pictures)


@torch.no_grad()
def evaluate_pictures(
    made: Sequence[Source],
    real: Sequence[Source],
    judges: Judges,
    reporter: Reporter,
    training: Sequence[Source] = (),
    statistics: Path | None = None,
    aligned: bool | None = None,
) -> Result:
    """Score one set of pictures against another, at the size of the first made one."""
    framing = Framing(judges.settings.size or first_side(made, 1024), aligned=aligned)
    bench = Bench(real, framing, judges, reporter, statistics)
    pictures, known = bench.read(made, judges.settings.limit), _training(bench, training)
    bench.require_sets(len(pictures))
    if not bench.compares and not (known and judges.settings.wants("nearest")):
        causes = " ".join(dict.fromkeys(bench.missing.values())) or "Ask for frechet or fid."
        raise LatentiaError(f"The two sets cannot be compared. {causes}")
    batches = bench.over(pictures, "Scoring", lambda images: seen(bench, images))
    scores = {
        "count": len(pictures),
        "generation": generation(bench, batches, len(pictures), known),
    }
    return Result(scores | bench.account(min(len(pictures), len(bench.images))), bench.pictures)


def _training(bench: Bench, sources: Sequence[Source]) -> ImageSet | None:
    if sources:
        images = bench.read(sources)
        bench.require_sets(len(images))
        return images
    if bench.settings.wants("nearest"):
        cause = "Closeness to the training images needs them. Name them with --train."
        if bench.settings.metrics:
            raise LatentiaError(cause)
        bench.missing["nearest"] = cause
    return None


def _moves(bench: Bench, model: Decoder) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The directions to draw curves for, and the offset of each round trip."""
    settings = bench.settings
    if not settings.mask and not {"round_trip", "editing"} & set(settings.parts):
        return {}, {}
    if not (model.can_sample or model.directions):
        model = with_prior(bench, model, bench.images, "gaussian", _CODES)
        bench.notes.append("The edits follow the principal components of these images' codes.")
    directions = usable_directions(model, COMPONENTS)
    if not directions:
        raise LatentiaError("The model's codes do not vary. Score only --parts reconstruction.")
    edits = settings.edits or [f"{name}=2" for name in directions]
    offsets = {edit: edit_offset(model, parse_edits([edit]), directions) for edit in edits}
    named = parse_edits(edits)
    return {name: x for name, x in directions.items() if name in named}, offsets
