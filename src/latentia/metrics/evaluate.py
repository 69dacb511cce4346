"""The parts of an evaluation, put together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from latentia.analysis.edits import edit_offset, usable_directions
from latentia.analysis.tuned import optimising
from latentia.core.codec import Codec, Decoder
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, suited
from latentia.io.images.batch import first_side
from latentia.io.images.sources import Source
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.evaluator import Evaluator
from latentia.metrics.extractors import FeatureExtractors
from latentia.metrics.generation import can_compare, generation
from latentia.metrics.latents import gaussianity, with_prior
from latentia.metrics.paired import paired_scores
from latentia.metrics.results import Evaluation

COMPONENTS, _CODES = 4, 200
EDITED = {"masked", "round_trip", "editing"}


def as_codec(model: Decoder, settings: EvaluationConfig) -> Codec | None:
    """The model as it encodes, if it has an encoder or is given one by refinement."""
    encodes = isinstance(model, Codec) or settings.refine or settings.tune
    return optimising(model, settings.refine or None, settings.tune) if encodes else None


@torch.no_grad()
def evaluate_model(
    model: Decoder,
    sources: Sequence[Source],
    extractors: FeatureExtractors,
    reporter: Reporter,
    training: Sequence[Source] = (),
    statistics: Path | None = None,
    aligned: bool | None = None,
    seed: int | None = None,
) -> Evaluation:
    """Score `model`, which is on the extractors' device, on images that it was not trained on."""
    settings = extractors.settings
    seed = settings.seed if seed is None else seed
    model = suited(model, sources, settings.size if model.any_size else None)
    codec = as_codec(model, settings)
    framing, sections = Framing.of(codec or model, aligned), settings.sections(bool(codec))
    evaluator = Evaluator(framing, sources, extractors, reporter, training, statistics)
    directions, offsets = _moves(evaluator, model) if sections & EDITED else ({}, {})
    scores: dict[str, Any] = {}
    notes, reconstructed, count = evaluator.notes, None, settings.samples or len(evaluator.images)
    if codec:
        scores, reconstructed = paired_scores(evaluator, codec, sections, directions, offsets)
        if "latent" in sections and (latent := gaussianity(evaluator, codec)):
            scores["latent"] = latent
    else:
        notes.append("The model has no encoder, so without --refine only its samples are scored.")
    if "generation" in sections and not (model.can_sample or settings.prior):
        size = " for this size" * model.any_size
        notes.append(f"The model has no prior{size}, so no samples are scored. See --prior.")
    elif "generation" in sections and can_compare(evaluator):
        if settings.prior:
            model = with_prior(evaluator, model, evaluator.training, settings.prior)
            notes.append(f"Samples are from a refitted prior: {model.facts()['prior']}.")
        rng = torch.Generator().manual_seed(seed)
        scores["generation"] = generation(
            evaluator,
            count,
            lambda rows: evaluator.decode(model, model.sample(len(rows), rng)),
            lambda rows: model.skip_samples(len(rows), rng),
            codec,
            reconstructed,
        )
    if not scores:
        causes = " ".join(dict.fromkeys([*evaluator.extractors.missing.values(), *notes]))
        raise LatentiaError(f"None of the scores asked for can be given. {causes}".strip())
    scores |= {"count": len(evaluator.images), "decoder": model.fingerprint(), "seed": seed}
    return evaluator.result(count, **scores)


@torch.no_grad()
def evaluate_pictures(
    made: Sequence[Source],
    real: Sequence[Source],
    extractors: FeatureExtractors,
    reporter: Reporter,
    training: Sequence[Source] = (),
    statistics: Path | None = None,
    aligned: bool | None = None,
) -> Evaluation:
    """Score one set of pictures against another, at the size of the first made one."""
    framing = Framing(extractors.settings.size or first_side(made, 1024), aligned=aligned)
    evaluator = Evaluator(framing, real, extractors, reporter, training, statistics)
    pictures, _ = evaluator.read(made, extractors.settings.limit)
    if not can_compare(evaluator):
        causes = " ".join(dict.fromkeys(evaluator.extractors.missing.values()))
        raise LatentiaError(
            f"The two sets cannot be compared. {causes or 'Ask for frechet or fid.'}"
        )
    scores = generation(evaluator, len(pictures), pictures.batch)
    return evaluator.result(len(pictures), count=len(pictures), generation=scores)


def _moves(evaluator: Evaluator, model: Decoder) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The directions to draw curves for, and the offset of each round trip."""
    if not (model.can_sample or model.directions):
        model = with_prior(evaluator, model, evaluator.images, "gaussian", _CODES)
        evaluator.notes.append("The edits follow the principal components of these images' codes.")
    directions = usable_directions(model, COMPONENTS)
    if not directions:
        raise LatentiaError("The model's codes do not vary. Score only --parts reconstruction.")
    edits = evaluator.settings.round_trips(directions)
    offsets = {text: edit_offset(model, edit, directions) for text, edit in edits.items()}
    return {k: x for k, x in directions.items() if any(k in e for e in edits.values())}, offsets
