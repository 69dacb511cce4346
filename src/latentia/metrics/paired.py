"""Scores that pair each image with what the model makes of it."""

from collections.abc import Callable, Mapping
from statistics import fmean

from torch import Tensor

from latentia.core.codec import Codec
from latentia.metrics.bench import Bench, Tally
from latentia.metrics.collection import Collection, Scores
from latentia.metrics.config import Mask
from latentia.metrics.pixels import mse
from latentia.networks.layers import resize

# From a batch of images to the model's pictures, and any scores of its own.
Treatment = Callable[[Tensor], tuple[Tensor, dict[str, Tensor]]]


def hide(images: Tensor, mask: Mask) -> Tensor:
    """The images with the masked part black."""

    def band(side: int, first: str, last: str) -> slice:
        reach = max(1, round(mask.share * side))
        start = {first: 0, last: side - reach, "centre": (side - reach) // 2}.get(mask.place)
        return slice(None) if start is None else slice(start, start + reach)

    rows, columns = band(images.shape[-2], "top", "bottom"), band(images.shape[-1], "left", "right")
    hidden = images.clone()
    hidden[..., rows, columns] = -1
    return hidden


def _score(
    bench: Bench, label: str, treat: Treatment, shown: bool = True, pooled: Tally | None = None
) -> tuple[Scores, Collection | None]:
    """One pass over the images. Per-image scores are added to `pooled` too."""
    tally, collection = Tally(), bench.collection()

    def measure(images: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        made, own = treat(images)
        made = bench.scored(made, label if shown else None)
        scores = bench.judges.pair(made, bench.scored(images)) | own
        return {name: x.cpu() for name, x in scores.items()}, bench.extracted(made)

    for scores, extracted in bench.over(bench.images, label.capitalize(), measure):
        for each in filter(None, (tally, pooled)):
            each.add(scores)
        if collection:
            collection.include(extracted)
    distribution = {"distribution": collection.against(bench.real)} if collection else {}
    return tally.result() | distribution, collection


def reconstruction(bench: Bench, model: Codec) -> tuple[Scores, Collection | None]:
    return _score(bench, "reconstruction", lambda x: (model.decode(model.encode(x)), {}))


def masked(bench: Bench, model: Codec, mask: Mask, offset: Tensor) -> Scores:
    """How well the model restores whole images from masked ones. `offset` is only for show."""
    first = range(min(bench.batch_size, len(bench.images)))
    few = hide(bench.images.batch(first).to(bench.judges.device), mask)
    bench.scored(few, "masked input")
    scores, _ = _score(bench, "masked", lambda x: (model.decode(model.encode(hide(x, mask))), {}))
    bench.scored(model.decode(model.encode(few).moved(offset)), "masked and edited")
    return scores


def round_trips(
    bench: Bench, model: Codec, offsets: Mapping[str, Tensor]
) -> tuple[Scores, dict[str, Scores]]:
    """Edit, encode the result afresh and undo the edit: over all edits, and for each."""
    pooled = Tally()
    each = {
        edit: _score(bench, f"{edit} undone", _trip(bench, model, edit, x), pooled=pooled)[0]
        for edit, x in offsets.items()
    }
    overall = pooled.result()
    if sets := [scores["distribution"] for scores in each.values() if "distribution" in scores]:
        means = {k: fmean(s[k] for s in sets) for k, v in sets[0].items() if isinstance(v, float)}
        overall["distribution"] = {"counts": sets[0]["counts"], **means, "floor": sets[0]["floor"]}
    return overall, each


def _trip(bench: Bench, model: Codec, edit: str, offset: Tensor) -> Treatment:
    def treat(images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        code = model.encode(images)
        edited = model.decode(code.moved(offset))
        again = model.encode(resize(edited.clamp(-1, 1), model.input_size))
        before, after = bench.scored(model.decode(code)), bench.scored(edited, edit)
        # A model that ignores edits has a perfect round trip, so the edit's size is always given.
        change = {"mse": mse(after, before)} | bench.judges.pair(after, before, "lpips")
        own = {f"change_{name}": values for name, values in change.items()}
        if bench.settings.wants("lec"):
            moved, asked = (again.latent - code.latent).flatten(1), offset.to(images).flatten()
            own["lec"] = (moved - asked).norm(dim=1)
            if asked.any():
                own["recovered"] = moved @ asked / asked.square().sum()
        undone, real = model.decode(again.moved(-offset)), bench.scored(images)
        if bench.settings.wants("mse"):
            own["added_mse"] = mse(bench.scored(undone), real) - mse(before, real)
        return undone, own

    return treat


def editing(
    bench: Bench, model: Codec, directions: Mapping[str, Tensor], plain: Scores
) -> dict[str, list[Scores]]:
    """Each direction's scores at each strength. At zero they are `plain`, the reconstruction's."""

    def point(name: str, strength: float) -> Scores:
        def treat(images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            return model.decode(model.encode(images).moved(strength * directions[name])), {}

        label = f"{name}={strength:g}"
        scores = _score(bench, label, treat, shown=False)[0] if strength else plain
        return {"strength": strength, **scores}

    strengths = sorted(set(bench.settings.strengths))
    return {name: [point(name, strength) for strength in strengths] for name in directions}
