"""Adding directions to a model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from latentia.analysis.directions import (
    InterFaceGan,
    ganspace,
    leading_directions,
    one_deviation,
    prior_latents,
    two_sides,
)
from latentia.core import Codec, Decoder
from latentia.errors import LatentiaError
from latentia.images.labels import read_labels
from latentia.images.sources import Source, find_images
from latentia.store.importers.directions import read_directions
from latentia.workflows.codes import encode_sources
from latentia.workflows.convert import check_target, require_same_model, save_copy
from latentia.workflows.report import Reporter


@contextmanager
def adding_directions(
    model: Decoder, origin: Sequence[str], out: Path, reporter: Reporter
) -> Iterator[dict[str, Tensor]]:
    """Check `out` before any work; then save `model` there with the directions that were added."""
    check_target(out, origin)
    require_same_model(model, out)
    added: dict[str, Tensor] = {}
    yield added
    model.directions |= added
    save_copy(model, out)
    reporter.note(f"Wrote {out}, with the directions {', '.join(model.directions)}")


def from_labels(
    data: Sequence[Path],
    table: Path,
    fits: Sequence[str],
    holds: Sequence[str],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
) -> dict[str, Tensor]:
    """One direction for each of `fits`, written as COLUMN or NAME=COLUMN.

    Each keeps the columns in `holds` fixed, other than its own.
    """
    columns = {checked_name(fit.partition("=")[0]): fit.partition("=")[2] or fit for fit in fits}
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
    encoded, latents = _encoded(list(row_of), model, reporter, aligned)
    fitter = InterFaceGan(latents)
    rows = [row_of[source] for source in encoded]
    normals = {column: fitter.normal(column, values[rows]) for column, values in labels.items()}
    return {
        name: fitter.direction(
            name, normals[column], [normals[h] for h in holds if h.casefold() != column.casefold()]
        )
        for name, column in columns.items()
    }


def from_folders(
    low: Path, high: Path, name: str, model: Codec, reporter: Reporter, aligned: bool | None = None
) -> dict[str, Tensor]:
    """The direction from the images in `low` towards those in `high`."""
    checked_name(name)
    sides = {s: side for side, path in enumerate((low, high)) for s in find_images([path])}
    encoded, latents = _encoded(list(sides), model, reporter, aligned)
    fitter = InterFaceGan(latents)
    normal = fitter.normal(name, np.array([sides[source] for source in encoded], float))
    return {name: fitter.direction(name, normal)}


def rescaled(
    data: Sequence[Path], model: Codec, reporter: Reporter, aligned: bool | None = None
) -> dict[str, Tensor]:
    """The model's directions, each as long as the spread of these images' codes along it."""
    if not model.directions:
        raise LatentiaError("The model has no directions to rescale. Fit some first.")
    _, latents = _encoded(find_images(data, reporter.fail), model, reporter, aligned)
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
    """Published directions, named after their files; of GANSpace's, the first `count`."""
    if name and files[1:]:
        raise LatentiaError("--name is for one file. Leave it out, or import the files in turn.")
    kept = torch.zeros(model.latent_shape)
    kept[_rows(model, layers) if layers else slice(None)] = 1
    latents, found = prior_latents(model), {}
    for file in files:
        directions, components = read_directions(file, model)
        for index, direction in enumerate(directions[:count] * kept):
            label = checked_name(f"{name or 'pc'}{index}" if components else name or file.stem)
            if label in found:
                raise LatentiaError(f"Two directions would be called {label}. Import them in turn.")
            found[label] = one_deviation(direction, latents)
            if not found[label].norm() > 0:
                raise LatentiaError(f"The codes do not vary along {label} of {file}. Leave it out.")
    return found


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


def _encoded(
    sources: Sequence[Source], model: Codec, reporter: Reporter, aligned: bool | None
) -> tuple[list[Source], Tensor]:
    batches = [(s, code.latent) for s, code in encode_sources(sources, model, reporter, aligned)]
    encoded = [source for rows, _ in batches for source in rows]
    if len(encoded) < 4:
        raise LatentiaError("A direction needs four or more images. Give more images.")
    return encoded, torch.cat([latent for _, latent in batches])


def checked_name(name: str) -> str:
    if not name or name != name.strip() or not name.isprintable():
        raise LatentiaError(f"{name!r} cannot name a direction. Use a word, such as smile.")
    return name
