"""Codes with the names of their images.

Safetensors and `.npz` hold everything. For other tools, `.npz` repeats W+ codes under NVIDIA's
name, `w`, and `.npy` and e4e's `.pt` hold the latents alone.
"""

from collections.abc import Mapping, Sequence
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
from latentia.store.importers.arrays import as_real, read_arrays

BARE = (".npy", ".pt")
SUFFIXES = (".safetensors", ".npz", *BARE)


def codes_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise LatentiaError(f"{path} is not named as codes are. End it in {', '.join(SUFFIXES)}.")
    return path.suffix.lower()


def require_replaceable(path: Path) -> None:
    """Earlier codes may be replaced by new ones. A model, which shares their suffix, may not."""
    suffix = codes_suffix(path)
    try:
        if suffix == ".pt" and path.exists():
            as_real(read_arrays(path), path)
        elif suffix == ".safetensors" and path.exists():
            with open_container(path, "codes"):
                pass
    except LatentiaError as error:
        raise LatentiaError(f"{path} exists and holds no codes. Choose another --out.") from error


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
        elif suffix == ".pt":
            torch.save(code.latent.cpu().clone(), file)
        else:
            arrays |= {"w": arrays["latent"]} if model.layered else {}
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
    loaded = read_arrays(path)
    arrays = dict(loaded) if isinstance(loaded, Mapping) else {"latent": loaded}
    latent = as_real(arrays.get("latent", arrays.get("w")), path).float()
    try:
        if arrays.get("format", FORMAT) > FORMAT:
            raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
        names = list(map(str, arrays.get("names", (f"{n:05}" for n in range(len(latent))))))
        detail = {k: as_real(x, path).float() for k, x in section(arrays, "detail.").items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise LatentiaError(f"{path} holds no array of codes. Write it with `encode`.") from error
    require_finite({"latent": latent, **detail}, path)
    return Code(latent, detail), names, str(arrays.get("decoder", ""))
