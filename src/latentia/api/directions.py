"""Finding directions for a model."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from latentia.analysis.directions import (
    InterFaceGan,
    Mask,
    Values,
    ganspace,
    held_out_accuracy,
    leading_directions,
    one_deviation,
    prior_latents,
    two_sides,
)
from latentia.analysis.few_examples import FewExamples
from latentia.api.codes import encode_sources
from latentia.core.codec import USUAL_RANGE, Codec, Decoder
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.families.cache import published_range
from latentia.io.foreign.directions import read_directions
from latentia.io.images.sources import Pictures, Source, find_images
from latentia.io.images.write import output_paths
from latentia.io.tables.labels import read_labels

# With fewer on a side, shrinking beats the classifier.
_FEW = 50
_PREVIEWED = 3


@dataclass(frozen=True)
class DirectionFit:
    """A fitted direction, and how far to trust it.

    Attributes:
        counts: The examples without the attribute, and with it.
        accuracy: How often examples that were left out are put on their own side. Chance is 0.5,
            and a single pair has none.
        examples: A few of those without the attribute, for a preview.
    """

    name: str
    direction: Tensor = field(repr=False)
    counts: tuple[int, int]
    accuracy: float | None
    examples: Sequence[Source] = field(repr=False)

    def __str__(self) -> str:
        told = f"{self.name}, from {self.counts[0]} without and {self.counts[1]} with"
        if self.accuracy is None:
            return f"{told}: there are too few to hold any out."
        doubt = " That is near chance: give more, or more alike." if self.accuracy < 0.65 else ""
        return f"{told}: held-out accuracy {self.accuracy:.0%}.{doubt}"


def _fit(
    name: str,
    sources: Sequence[Source],
    latents: Tensor,
    values: Values,
    model: Codec,
    reporter: Reporter,
    held: Mapping[str, Values] = {},
) -> DirectionFit:
    """The direction towards high `values`, which keeps the `held` ones fixed."""
    low, high = two_sides(values)
    counts = int(low.sum()), int(high.sum())
    if not min(counts):
        raise LatentiaError(f"{name} needs a picture on each side. Give more pictures.")
    if not latents.diff(dim=0).any():
        raise LatentiaError("All the images have the same code. Give images that differ.")

    def rows(mask: Mask) -> Tensor:
        return latents[torch.from_numpy(mask)]

    if min(counts) < _FEW and not held and FewExamples.suits(model):
        few = FewExamples(model, reporter)
        others = {other: x for other, x in model.directions.items() if other != name}
        direction = few.direction(rows(low), rows(high), others)
        accuracy = held_out_accuracy(
            lambda a, b: few.scores(rows(a), rows(b), latents).double().numpy(), low, high
        )
    elif min(counts) == 1 and not held:
        direction, accuracy = (rows(high).mean(0) - rows(low).mean(0)) / 2, None
    else:
        fitter = InterFaceGan(latents)
        fixed = [fitter.normal(column, x) for column, x in held.items()]
        direction = fitter.direction(name, fitter.normal(name, values), fixed)
        accuracy = held_out_accuracy(fitter.scores, low, high)
    examples = [sources[row] for row in low.nonzero()[0][:_PREVIEWED]]
    return DirectionFit(name, direction, counts, accuracy, examples)


def from_labels(
    data: Pictures,
    table: Path,
    columns: Mapping[str, str],
    holds: Sequence[str],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
) -> list[DirectionFit]:
    """One direction for each name in `columns`, from that column of the table.

    Each keeps the columns in `holds` fixed, other than its own.
    """
    columns = {checked_name(name): column for name, column in columns.items()}
    sources = find_images(data, reporter.fail)
    names = [source.name for source in sources]
    wanted = dict.fromkeys([*columns.values(), *holds])
    labels = {column: read_labels(table, column, names) for column in wanted}
    for column, values in labels.items():
        if min(side.sum() for side in two_sides(values)) < 2:
            raise LatentiaError(
                f"{column} in {table} leaves one side with fewer than two images. "
                "Label more images of both kinds."
            )
    known = (~np.isnan(np.stack(list(labels.values())))).sum(0) > 0
    if not known.all():
        reporter.note(f"{(~known).sum()} of {len(known)} images have no label in {table}.")
    row_of = {source: row for row, source in enumerate(sources) if known[row]}
    encoded, batches = _latents(list(row_of), model, reporter, aligned)
    latents, rows = _enough(batches), [row_of[source] for source in encoded]
    fits = []
    for name, column in columns.items():
        held = {x: labels[x][rows] for x in holds if x.casefold() != column.casefold()}
        fits.append(_fit(name, encoded, latents, labels[column][rows], model, reporter, held))
    return fits


def from_examples(
    low: Pictures,
    high: Pictures,
    name: str,
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
) -> DirectionFit:
    """The direction from the pictures in `low` towards those in `high`."""
    checked_name(name)
    sides = [find_images(pictures) for pictures in (low, high)]
    (lows, first), (highs, second) = (_latents(x, model, reporter, aligned) for x in sides)
    values = np.repeat([0.0, 1.0], [len(lows), len(highs)])
    latents = torch.cat([*first, *second] or [torch.empty(0)])
    return _fit(name, [*lows, *highs], latents, values, model, reporter)


def rescaled(
    data: Pictures, model: Codec, reporter: Reporter, aligned: bool | None = None
) -> dict[str, Tensor]:
    """The model's directions, each as long as the spread of these images' codes along it."""
    if not model.directions:
        raise LatentiaError("The model has no directions to rescale. Fit some first.")
    latents = _enough(_latents(find_images(data, reporter.fail), model, reporter, aligned)[1])
    if not latents.diff(dim=0).any():
        raise LatentiaError("All the images have the same code. Give images that differ.")
    return {name: one_deviation(x, latents) for name, x in model.directions.items()}


def components(model: Decoder, count: int, layers: str | None) -> list[Tensor]:
    """At most `count` leading components of the prior, acting on the rows FIRST-LAST."""
    if layers:
        return ganspace(prior_latents(model), count, _rows(model, layers))
    return leading_directions(model, count)


def from_pca(model: Decoder, count: int, layers: str | None, name: str) -> dict[str, Tensor]:
    """The prior's leading components, as NAME0, NAME1…"""
    found = components(model, count, layers)
    if len(found) < count:
        raise LatentiaError(f"The model's codes have only {len(found)} components. Ask for fewer.")
    return {checked_name(f"{name}{index}"): direction for index, direction in enumerate(found)}


def from_files(
    files: Sequence[Path], model: Decoder, name: str | None, layers: str | None, count: int
) -> dict[str, Tensor]:
    """Published directions, named after their files; of GANSpace's, the first `count`.

    The model takes their ranges.
    """
    if name and files[1:]:
        raise LatentiaError("--name is for one file. Leave it out, or import the files in turn.")
    kept = torch.zeros(model.latent_shape)
    kept[_rows(model, layers) if layers else slice(None)] = 1
    latents, found, ranges = prior_latents(model), {}, {}
    for file in files:
        directions, components, mean = read_directions(file, model)
        if mean is not None and not _is_centre(mean, latents):
            warnings.warn(
                f"{file} seems made for another generator, as its mean code is not this "
                "model's. Its edits may be nonsense.",
                stacklevel=3,
            )
        for index, direction in enumerate(directions[:count] * kept):
            label = checked_name(f"{name or 'pc'}{index}" if components else name or file.stem)
            if label in found:
                raise LatentiaError(f"Two directions would be called {label}. Import them in turn.")
            found[label] = one_deviation(direction, latents)
            if not found[label].norm() > 0:
                raise LatentiaError(f"The codes do not vary along {label} of {file}. Leave it out.")
            ranges[label] = published_range(file, direction, found[label]) or USUAL_RANGE
    model.ranges |= ranges
    return found


def _is_centre(mean: Tensor, latents: Tensor) -> bool:
    """Within a quarter of their spread. Chance moves the mean of 10,000 by a hundredth."""
    codes = latents.flatten(1)[:, : len(mean)]
    gap = (codes.mean(0) - mean[: codes.shape[1]]).norm()
    return bool(gap < codes.std(0).norm() / 4)


def _rows(model: Decoder, layers: str) -> slice:
    if not model.layered:
        raise LatentiaError("Only a StyleGAN2's codes have layers. Leave --layers out.")
    last = model.latent_shape[0] - 1
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", layers)
    if not match or not int(match[1]) <= int(match[2] or match[1]) <= last:
        raise LatentiaError(
            f"The layers are {layers!r}; give a range within 0-{last}, such as 0-3."
        )
    return slice(int(match[1]), int(match[2] or match[1]) + 1)


def _latents(
    sources: Sequence[Source], model: Codec, reporter: Reporter, aligned: bool | None
) -> tuple[list[Source], list[Tensor]]:
    codes = encode_sources(sources, model, reporter, aligned, detail=False)
    batches = [(rows, code.latent) for rows, code in codes]
    return [source for rows, _ in batches for source in rows], [latent for _, latent in batches]


def _enough(batches: list[Tensor]) -> Tensor:
    if sum(map(len, batches)) < 4:
        raise LatentiaError("A direction needs four or more images. Give more images.")
    return torch.cat(batches)


def checked_name(name: str) -> str:
    if not name or name != name.strip() or not name.isprintable():
        raise LatentiaError(f"{name!r} cannot name a direction. Use a word, such as smile.")
    return name


def preview_path(out: Path) -> Path:
    """The picture that goes beside a file of directions. Anyone else's there is refused."""
    return output_paths([f"{out.stem}-preview.png"], out.parent)[0]
