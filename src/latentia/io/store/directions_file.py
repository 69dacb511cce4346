"""Directions in a small file of their own, for the decoder that they were fitted to."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.io.files import require_writable
from latentia.io.store.container import open_container, prefixed, require_same_kind, write_container

SUFFIX = ".directions"


def is_directions_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def read_own_directions(path: Path, model: Decoder) -> dict[str, Tensor]:
    with open_container(path, "directions") as (header, tensors):
        if header["decoder"] != model.fingerprint():
            raise LatentiaError(f"{path} holds another model's directions. Name that as --model.")
        return {
            str(x): tensors[f"directions.{x}"].view(model.latent_shape) for x in header["names"]
        }


def stored_directions(path: Path, model: Decoder) -> dict[str, Tensor]:
    """Those that `add_directions` will keep. It refuses a file that cannot take the model's."""
    if not is_directions_file(path):
        raise LatentiaError(f"{path} will be a file of directions. End its name in {SUFFIX}.")
    require_writable(path)
    require_same_kind(path, "directions")
    return read_own_directions(path, model) if path.exists() else {}


def add_directions(path: Path, directions: Mapping[str, Tensor], model: Decoder) -> None:
    """The file keeps all of its own that have other names."""
    kept = stored_directions(path, model) | dict(directions)
    header = {"names": list(kept), "decoder": model.fingerprint()}
    write_container(path, "directions", header, prefixed(kept, "directions."))
