"""Codes with the names of their images.

Safetensors and `.npz` hold everything. `.npy` holds the latents alone, for other tools.
"""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from latentia.core import Code, Decoder
from latentia.errors import LatentiaError
from latentia.files import write_whole
from latentia.store.container import (
    FORMAT,
    open_container,
    prefixed,
    require_finite,
    section,
    write_container,
)

SUFFIXES = (".safetensors", ".npz", ".npy")


def codes_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise LatentiaError(f"{path} is not named as codes are. End it in {', '.join(SUFFIXES)}.")
    return path.suffix.lower()


def require_replaceable(path: Path) -> None:
    """Earlier codes may be replaced by new ones. A model, which shares their suffix, may not."""
    if codes_suffix(path) == ".safetensors" and path.exists():
        try:
            with open_container(path, "codes"):
                pass
        except LatentiaError as error:
            raise LatentiaError(
                f"{path} exists and holds no codes. Choose another --out."
            ) from error


def save_codes(path: Path, code: Code, names: Sequence[str], model: Decoder) -> None:
    suffix = codes_suffix(path)
    tensors = {"latent": code.latent} | prefixed(code.detail, "detail.")
    header = {"names": list(names), "decoder": model.fingerprint()}
    if suffix == ".safetensors":
        write_container(path, "codes", header, tensors)
        return
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    with write_whole(path) as file:
        if suffix == ".npy":
            np.save(file, arrays["latent"])
        else:
            arrays |= {key: np.array(value) for key, value in header.items()}
            np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def read_codes(path: Path, model: Decoder) -> tuple[Code, list[str]]:
    """The codes in a file and their names, provided that they belong to `model`."""
    if codes_suffix(path) == ".safetensors":
        with open_container(path, "codes") as (header, tensors):
            code = Code(tensors["latent"], section(tensors, "detail."))
            names, decoder = list(map(str, header["names"])), header["decoder"]
    else:
        code, names, decoder = _read_arrays(path)
    if decoder and decoder != model.fingerprint():
        raise LatentiaError(f"{path} holds another model's codes. Pass that model as --model.")
    found = {name: tuple(x.shape) for name, x in {"latent": code.latent, **code.detail}.items()}
    shapes = {"latent": model.latent_shape, **(model.detail_shapes if code.detail else {})}
    wanted = {name: (len(names), *shape) for name, shape in shapes.items()}
    if found != wanted:
        raise LatentiaError(f"{path} holds codes of shape {found}, but this model needs {wanted}.")
    return code, names


def _read_arrays(path: Path) -> tuple[Code, list[str], str]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            arrays = {"latent": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if arrays.pop("format", FORMAT) > FORMAT:
            raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
        numbers = (f"{index:05}" for index in range(len(arrays["latent"])))
        names, decoder = (
            list(map(str, arrays.pop("names", numbers))),
            str(arrays.pop("decoder", "")),
        )
        tensors = {name: torch.from_numpy(x.astype(np.float32)) for name, x in arrays.items()}
    except FileNotFoundError as error:
        raise LatentiaError(f"{path} does not exist. Check the path.") from error
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise LatentiaError(f"{path} holds no array of codes. Write it with `encode`.") from error
    require_finite(tensors, path)
    return Code(tensors["latent"], section(tensors, "detail.")), names, decoder
