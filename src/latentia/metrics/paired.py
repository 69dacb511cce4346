"""Scores that pair each image with what the model makes of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean

from torch import Tensor

from latentia.analysis.moments import Moments
from latentia.core.codec import Codec
from latentia.core.errors import LatentiaError
from latentia.metrics.config import EvaluationConfig, Mask
from latentia.metrics.evaluator import Evaluator
from latentia.metrics.extractors import Extracted, FeatureSet
from latentia.metrics.pixels import mse
from latentia.metrics.results import PairScores, Spread
from latentia.networks.layers import resize

# From a batch of images to the model's pictures, and any scores of its own.
Transform = Callable[[Tensor], tuple[Tensor, dict[str, Tensor]]]


def apply_mask(images: Tensor, mask: Mask) -> Tensor:
    """The images with the masked part black."""

    def band(side: int, first: str, last: str) -> slice:
        reach = max(1, round(mask.share * side))
        start = {first: 0, last: side - reach, "centre": (side - reach) // 2}.get(mask.place)
        return slice(None) if start is None else slice(start, start + reach)

    rows, columns = band(images.shape[-2], "top", "bottom"), band(images.shape[-1], "left", "right")
    hidden = images.clone()
    hidden[..., rows, columns] = -1
    return hidden


def _spreads(totals: Mapping[str, Moments]) -> dict[str, Spread]:
    return {name: Spread(float(x.mean), float(x.std)) for name, x in totals.items()}


def _score(
    evaluator: Evaluator,
    label: str,
    transform: Transform,
    shown: bool = True,
    pooled: dict[str, Moments] | None = None,
) -> tuple[PairScores, FeatureSet]:
    """One pass over the images. Per-image scores are added to `pooled` too."""
    extractors, made = evaluator.extractors, FeatureSet(evaluator.extractors)
    totals: dict[str, Moments] = {}

    def measure(images: Tensor) -> tuple[dict[str, Tensor], Extracted]:
        pictures, own = transform(images)
        pictures = evaluator.scored(pictures, label if shown else None)
        scores = extractors.pair(pictures, evaluator.scored(images)) | own
        return {name: x.cpu() for name, x in scores.items()}, extractors.extract(pictures)

    for scores, extracted in evaluator.over(evaluator.images, label.capitalize(), measure):
        made.add(extracted)
        for name, values in scores.items():
            if not values.isfinite().all():
                raise LatentiaError(f"The model's output has no finite {name}. Use another copy.")
            new = Moments.of(values[:, None])
            for sums in [totals] if pooled is None else [totals, pooled]:
                sums[name] = sums[name] + new if name in sums else new
    distribution = made.against(evaluator.real) if made.metrics else None
    return PairScores(metrics=_spreads(totals), distribution=distribution), made


def reconstruction(evaluator: Evaluator, model: Codec) -> tuple[PairScores, FeatureSet]:
    return _score(evaluator, "reconstruction", lambda x: (model.decode(model.encode(x)), {}))


def masked(evaluator: Evaluator, model: Codec, mask: Mask, offset: Tensor) -> PairScores:
    """How well the model restores whole images from masked ones. `offset` is only for show."""
    first = range(min(evaluator.batch_size, len(evaluator.images)))
    few = apply_mask(evaluator.images.batch(first).to(evaluator.extractors.device), mask)
    evaluator.scored(few, "masked input")
    scores, _ = _score(
        evaluator, "masked", lambda x: (model.decode(model.encode(apply_mask(x, mask))), {})
    )
    evaluator.scored(model.decode(model.encode(few).moved(offset)), "masked and edited")
    return scores


def round_trips(
    evaluator: Evaluator, model: Codec, offsets: Mapping[str, Tensor]
) -> tuple[PairScores, dict[str, PairScores]]:
    """Edit, encode the result afresh and undo the edit: over all edits, and for each."""
    pooled: dict[str, Moments] = {}
    each = {
        edit: _score(evaluator, f"{edit} undone", _trip(evaluator, model, edit, x), True, pooled)[0]
        for edit, x in offsets.items()
    }
    sets = [scores.distribution for scores in each.values()]
    if overall := sets[0]:
        names = [name for name, value in overall.metrics.items() if isinstance(value, float)]
        overall = replace(overall, metrics={k: fmean(getattr(x, k) for x in sets) for k in names})
    return PairScores(metrics=_spreads(pooled), distribution=overall), each


def trip_figures(settings: EvaluationConfig) -> list[str]:
    """What a round trip gives beside the metrics of pairs."""
    beside = {"lpips": ["change_lpips"], "lec": ["lec", "recovered"], "mse": ["added_mse"]}
    # A model that ignores edits has a perfect round trip, so the edit's size is always given.
    return ["change_mse", *(name for metric in settings.wanted(beside) for name in beside[metric])]


def _trip(evaluator: Evaluator, model: Codec, edit: str, offset: Tensor) -> Transform:
    def transform(images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        code, scored = model.encode(images), evaluator.scored
        edited = model.decode(code.moved(offset))
        again = model.encode(resize(edited.clamp(-1, 1), model.input_size))
        undone, real = model.decode(again.moved(-offset)), scored(images)
        before, after = scored(model.decode(code)), scored(edited, edit)
        moved, asked = (again.latent - code.latent).flatten(1), offset.to(images).flatten()
        own = {
            "change_mse": mse(after, before),
            "change_lpips": evaluator.extractors.pair(after, before, "lpips").get("lpips"),
            "lec": (moved - asked).norm(dim=1),
            "recovered": moved @ asked / asked.square().sum() if asked.any() else None,
            "added_mse": mse(scored(undone), real) - mse(before, real),
        }
        return undone, {k: x for k in trip_figures(evaluator.settings) if (x := own[k]) is not None}

    return transform


def editing(
    evaluator: Evaluator, model: Codec, directions: Mapping[str, Tensor], unedited: PairScores
) -> dict[str, list[PairScores]]:
    """Each direction's scores at each strength. At zero they are those of `unedited` pictures."""

    def point(name: str, strength: float) -> PairScores:
        def transform(images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            return model.decode(model.encode(images).moved(strength * directions[name])), {}

        label = f"{name}={strength:g}"
        scores = _score(evaluator, label, transform, shown=False)[0] if strength else unedited
        return replace(scores, strength=strength)

    strengths = sorted(set(evaluator.settings.strengths))
    return {name: [point(name, strength) for strength in strengths] for name in directions}
