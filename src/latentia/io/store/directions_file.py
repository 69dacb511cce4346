"""Directions in a small file of their own, for the decoder that they were fitted to."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from latentia.core.codec import Decoder, Ranges
from latentia.core.errors import LatentiaError
from latentia.io.files import require_writable
from latentia.io.store.container import open_container, prefixed, require_same_kind, write_container

SUFFIX = ".directions"
ANOTHER_MODEL = "{} holds another model's directions. Name that as --model, such as faces64."


def is_directions_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def stored_ranges(header: Mapping[str, Any], names: Iterable[str]) -> dict[str, float]:
    """The first files of format 1 have none."""
    try:
        return Ranges(header.get("ranges", {})).of(names)
    except LatentiaError as error:
        raise ValueError("a range is out of bounds") from error


def _read(path: Path, model: Decoder) -> tuple[dict[str, Tensor], dict[str, float]]:
    with open_container(path, "directions") as (header, tensors):
        if header["decoder"] != model.fingerprint():
            raise LatentiaError(ANOTHER_MODEL.format(path))
        found = {
            str(x): tensors[f"directions.{x}"].view(model.latent_shape) for x in header["names"]
        }
        return found, stored_ranges(header, found)


def read_own_directions(path: Path, model: Decoder) -> dict[str, Tensor]:
    """Those for the caller to add to the model, which takes their ranges at once."""
    directions, ranges = _read(path, model)
    model.ranges |= ranges
    return directions


def stored_directions(path: Path, model: Decoder) -> tuple[dict[str, Tensor], dict[str, float]]:
    """Those there now, and their ranges. It refuses a file that cannot take the model's."""
    if not is_directions_file(path):
        raise LatentiaError(f"{path} will be a file of directions. End its name in {SUFFIX}.")
    require_writable(path)
    require_same_kind(path, "directions")
    return _read(path, model) if path.exists() else ({}, {})


def add_directions(path: Path, directions: Mapping[str, Tensor], model: Decoder) -> None:
    """The file keeps all of its own that have other names."""
    kept, ranges = stored_directions(path, model)
    kept |= directions
    ranges |= model.ranges.of(directions)
    header = {"names": list(kept), "decoder": model.fingerprint(), "ranges": ranges}
    write_container(path, "directions", header, prefixed(kept, "directions."))
