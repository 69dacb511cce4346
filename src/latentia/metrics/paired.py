"""Scores that pair each image with what the model makes of it, in one pass over the images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from statistics import fmean
from typing import Any

from torch import Tensor

from latentia.analysis.moments import Moments
from latentia.core.codec import Code, Codec
from latentia.core.errors import LatentiaError
from latentia.metrics.config import EvaluationConfig, Mask
from latentia.metrics.evaluator import Evaluator
from latentia.metrics.extractors import Extracted, FeatureSet
from latentia.metrics.features import KEPT
from latentia.metrics.pixels import mse
from latentia.metrics.results import PairScores, Spread
from latentia.networks.layers import resize

# The features of all sets of one pass are kept at once. Beyond this, another pass is made.
_MOST_BYTES = 1 << 30
# Pictures as they are scored, and any scores of their own.
Made = tuple[Tensor, dict[str, Tensor]]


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


class _Batch:
    """Images, and what several scores need of them."""

    def __init__(self, evaluator: Evaluator, model: Codec, images: Tensor) -> None:
        self.evaluator, self.model, self.images = evaluator, model, images
        self._decode = partial(evaluator.decode, model)
        self.real = evaluator.scored(images)
        self._last_edit: tuple[Tensor, Tensor, Tensor] | None = None

    @cached_property
    def code(self) -> Code:
        return self.model.encode(self.images)

    @cached_property
    def reconstruction(self) -> Tensor:
        return self.evaluator.scored(self._decode(self.code))

    def _edited(self, offset: Tensor) -> tuple[Tensor, Tensor]:
        """As decoded and as scored. A round trip follows its curve's point, and shares these."""
        if self._last_edit is None or not self._last_edit[0].equal(offset):
            made = self._decode(self.code.moved(offset))
            self._last_edit = offset, made, self.evaluator.scored(made)
        return self._last_edit[1:]

    def unedited(self) -> Made:
        self.evaluator.show(self.reconstruction, "reconstruction")
        return self.reconstruction, {}

    def edited(self, offset: Tensor) -> Made:
        return self._edited(offset)[1], {}

    def masked(self, mask: Mask, offset: Tensor) -> Made:
        """Whole images from masked ones. `offset` is only for show."""
        model, scored = self.model, self.evaluator.scored
        scored(hidden := apply_mask(self.images, mask), "masked input")
        made = scored(self._decode(code := model.encode(hidden)), "masked")
        if self.evaluator.shows_more("masked and edited"):
            scored(self._decode(code.moved(offset)), "masked and edited")
        return made, {}

    def round_trip(self, edit: str, offset: Tensor) -> Made:
        """Edit, encode the result afresh and undo the edit."""
        evaluator, model, before = self.evaluator, self.model, self.reconstruction
        edited, after = self._edited(offset)
        evaluator.show(after, edit)
        again = model.encode(resize(edited.clamp(-1, 1), model.input_size))
        undone = evaluator.scored(self._decode(again.moved(-offset)), f"{edit} undone")
        moved, asked = (again.latent - self.code.latent).flatten(1), offset.to(after).flatten()
        own = {
            "change_mse": mse(after, before),
            "change_lpips": evaluator.extractors.pair(after, before, "lpips").get("lpips"),
            "lec": (moved - asked).norm(dim=1),
            "recovered": moved @ asked / asked.square().sum() if asked.any() else None,
            "added_mse": mse(undone, self.real) - mse(before, self.real),
        }
        return undone, {k: x for k in trip_figures(evaluator.settings) if (x := own[k]) is not None}


@dataclass
class _Tally:
    """One kind of picture, and its scores so far."""

    make: Callable[[_Batch], Made]
    totals: dict[str, Moments] = field(default_factory=dict)
    scores: PairScores = field(init=False)

    def add(self, scores: Mapping[str, Tensor]) -> None:
        for name, values in scores.items():
            if not values.isfinite().all():
                raise LatentiaError(f"The model's output has no finite {name}. Use another copy.")
            new = Moments.of(values[:, None])
            self.totals[name] = self.totals[name] + new if name in self.totals else new


def _spreads(totals: Mapping[str, Moments]) -> dict[str, Spread]:
    return {name: Spread(float(x.mean), float(x.std)) for name, x in totals.items()}


def _one_pass(evaluator: Evaluator, model: Codec, tallies: Sequence[_Tally]) -> FeatureSet:
    """Fill in the tallies' scores, and return the first one's set."""
    extractors = evaluator.extractors

    def measure(images: Tensor) -> list[tuple[dict[str, Tensor], Extracted]]:
        batch, found = _Batch(evaluator, model, images), []
        with extractors.remembering():
            for tally in tallies:
                pictures, own = tally.make(batch)
                scores = extractors.pair(pictures, batch.real) | own
                found.append(
                    ({k: x.cpu() for k, x in scores.items()}, extractors.extract(pictures))
                )
        return found

    sets = [FeatureSet(extractors) for _ in tallies]
    for found in evaluator.over(evaluator.images, "Scoring", measure):
        for tally, made, (scores, extracted) in zip(tallies, sets, found, strict=True):
            tally.add(scores)
            made.add(extracted)
    for tally, made in zip(tallies, sets, strict=True):
        distribution = made.against(evaluator.real) if made.metrics else None
        tally.scores = PairScores(metrics=_spreads(tally.totals), distribution=distribution)
    return sets[0]


def paired_scores(
    evaluator: Evaluator,
    model: Codec,
    sections: set[str],
    directions: Mapping[str, Tensor],
    offsets: Mapping[str, Tensor],
) -> tuple[dict[str, Any], FeatureSet | None]:
    """The scores of these sections, and the set of reconstructions if they are among them.

    Args:
        directions: Those to draw editing curves for.
        offsets: Those of the round trips.
    """
    settings, strengths = evaluator.settings, sorted(set(evaluator.settings.strengths))
    tallies: dict[Any, _Tally] = {}
    if "reconstruction" in sections:
        tallies["reconstruction"] = _Tally(_Batch.unedited)
    if settings.mask:
        shown = next(iter(offsets.values()))
        tallies["masked"] = _Tally(partial(_Batch.masked, mask=settings.mask, offset=shown))
    trips = {
        edit: _Tally(partial(_Batch.round_trip, edit=edit, offset=offset))
        for edit, offset in offsets.items()
        if "round_trip" in sections
    }
    for name in directions if "editing" in sections else ():
        for strength in filter(None, strengths):
            offset = strength * directions[name]
            tallies[name, strength] = _Tally(partial(_Batch.edited, offset=offset))
            tallies |= {edit: x for edit, x in trips.items() if offsets[edit].equal(offset)}
    ordered, first = [*(tallies | trips).values()], None
    step = max(1, _MOST_BYTES // _bytes_per_set(evaluator))
    for start in range(0, len(ordered), step):
        made = _one_pass(evaluator, model, ordered[start : start + step])
        first = first or made
    scores: dict[str, Any] = {
        key: tallies[key].scores for key in ("reconstruction", "masked") if key in tallies
    }
    if trips:
        scores["round_trip"] = _pooled([*trips.values()])
        scores["round_trips"] = {edit: trip.scores for edit, trip in trips.items()}
    if "editing" in sections:
        scores["editing"] = {
            name: [
                replace(tallies[(name, x) if x else "reconstruction"].scores, strength=x)
                for x in strengths
            ]
            for name in directions
        }
    return scores, first if "reconstruction" in sections else None


def _bytes_per_set(evaluator: Evaluator) -> int:
    """Its rows in float32, and its moments in float64."""
    count, networks = len(evaluator.images), evaluator.extractors.set_networks.values()
    return 1 + sum(4 * x.width * (min(count, KEPT) + 2 * min(count, 4 * x.width)) for x in networks)


def _pooled(trips: Sequence[_Tally]) -> PairScores:
    """The scores over all round trips."""
    names = dict.fromkeys(name for trip in trips for name in trip.totals)
    totals = {k: reduce(add, (x.totals[k] for x in trips if k in x.totals)) for k in names}
    sets = [trip.scores.distribution for trip in trips]
    if overall := sets[0]:
        means = [name for name, value in overall.metrics.items() if isinstance(value, float)]
        overall = replace(overall, metrics={k: fmean(getattr(x, k) for x in sets) for k in means})
    return PairScores(metrics=_spreads(totals), distribution=overall)


def trip_figures(settings: EvaluationConfig) -> list[str]:
    """What a round trip gives beside the metrics of pairs."""
    beside = {"lpips": ["change_lpips"], "lec": ["lec", "recovered"], "mse": ["added_mse"]}
    # A model that ignores edits has a perfect round trip, so the edit's size is always given.
    return ["change_mse", *(name for metric in settings.wanted(beside) for name in beside[metric])]
