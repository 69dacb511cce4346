"""The figures that an evaluation will give, known before there is a trained model to score."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod
from typing import Any

import torch

from latentia.analysis.edits import edit_offset
from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.evaluate import COMPONENTS, EDITED, as_codec
from latentia.metrics.extractors import FeatureExtractors
from latentia.metrics.generation import closeness
from latentia.metrics.latents import example_gaussianity
from latentia.metrics.paired import trip_figures
from latentia.metrics.registry import registered
from latentia.metrics.results import Evaluation, GenerationScores, PairScores, SetScores, Spread


def checked_figures(
    model: Decoder, extractors: FeatureExtractors, trained_on: int, scored: int
) -> set[str]:
    """The figures that such a model will get. It refuses the settings that cannot give theirs."""
    settings = extractors.settings
    scored, samples = min(scored, settings.limit or scored), "generation" in settings.parts
    codec = as_codec(model, settings)
    side = settings.size or (codec.input_size if codec else model.size)
    extractors = extractors.at_side(round(side * model.aspect))
    extractors.require_sets(min(scored, trained_on) if samples else scored)
    if samples and settings.prior and not model.takes_prior:
        raise LatentiaError("evaluate.prior needs an AE, VAE or first stage. Leave it out.")
    blank = torch.zeros(model.latent_shape)
    directions = model.directions or {f"pc{index}": blank for index in range(COMPONENTS)}
    if settings.sections(bool(codec)) & EDITED:
        for edit in settings.round_trips(directions).values():
            edit_offset(model, edit, directions)
    found = expected_figures(settings, bool(codec), directions, scored, prod(model.latent_shape))
    if not found:
        raise LatentiaError("None of the scores asked for can be given. Change [evaluate].")
    return found


def expected_figures(
    settings: EvaluationConfig, encodes: bool, directions: Iterable[str], count: int, width: int
) -> set[str]:
    """The paths in results whose scores are all zero, for `count` latents of `width` values."""
    zero, edits = Spread(0.0, 0.0), settings.round_trips(directions)
    floor = SetScores([], dict.fromkeys(settings.wanted(registered("sets")), 0.0))
    sets = replace(floor, floor=floor)
    metrics = dict.fromkeys(settings.wanted(registered("pairs")), zero)
    pairs = PairScores(metrics=metrics, distribution=sets)
    trip = replace(pairs, metrics=metrics | dict.fromkeys(trip_figures(settings), zero))
    curve = [replace(pairs, strength=strength) for strength in settings.strengths]
    spaces = {"pixels", *{registered()[name].network for name in sets.metrics} & {"dino"}}
    nearest = dict.fromkeys(spaces, closeness(torch.ones(1), torch.ones(1), 0))
    references = [name for name in settings.against if encodes or "reconstructions" not in name]
    samples: dict[str, Any] = dict.fromkeys(references, sets)
    samples["nearest"] = nearest if settings.wants("nearest") else None
    blank: dict[str, Any] = {
        "reconstruction": pairs,
        "masked": pairs,
        "round_trip": trip,
        "round_trips": dict.fromkeys(edits, trip),
        "editing": {name: curve for edit in edits.values() for name in edit},
        "latent": example_gaussianity(count, width),
        "generation": GenerationScores(0, **samples),
    }
    own = {key: blank[key] for key in settings.sections(encodes)}
    result = Evaluation(count=0, size=0, preprocessing="", methods={}, missing={}, notes=[], **own)
    return set(result.figures())
