"""Codes with the names of their images.

Safetensors and `.npz` hold everything. For other tools, `.npz` repeats W+ codes under NVIDIA's
name, `w`, and `.npy` and e4e's `.pt` hold the latents alone.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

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


def save_codes(path: Path, batches: Sequence[Code], names: Sequence[str], model: Decoder) -> None:
    """Batches of one shape are joined. Otherwise each one's tensors start with its number."""
    suffix = codes_suffix(path)
    parts = [{"latent": code.latent} | prefixed(code.detail, "detail.") for code in batches]
    header = {"names": list(names), "decoder": model.fingerprint()}
    if all(_shapes(code) == _shapes(batches[0]) for code in batches):
        tensors = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
    elif suffix in BARE:
        raise LatentiaError(
            f"The images differ in size, so their codes do not fit a {suffix} file. "
            "Give --size, or write a .safetensors or .npz file."
        )
    else:
        tensors = {f"{n}.{name}": x for n, part in enumerate(parts) for name, x in part.items()}
    if suffix == ".safetensors":
        write_container(path, "codes", header, tensors)
        return
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    with write_whole(path) as file:
        if suffix == ".npy":
            np.save(file, arrays["latent"])
        elif suffix == ".pt":
            torch.save(tensors["latent"].cpu(), file)
        else:
            arrays |= {"w": arrays["latent"]} if model.layered else {}
            arrays |= {key: np.array(value) for key, value in header.items()}
            np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def read_codes(path: Path, model: Decoder) -> tuple[list[Code], list[str]]:
    """The batches of codes in a file and their names, provided that they belong to `model`."""
    if codes_suffix(path) == ".safetensors":
        with open_container(path, "codes") as (header, tensors):
            batches = _batches(tensors)
            names, decoder = list(map(str, header["names"])), header["decoder"]
    else:
        batches, names, decoder = _read_arrays(path)
    if decoder and decoder != model.fingerprint():
        raise LatentiaError(f"{path} holds another model's codes. Pass that model as --model.")
    for code in batches:
        if not model.accepts(_shapes(code)):
            wanted = {"latent": model.latent_shape, **(model.detail_shapes if code.detail else {})}
            raise LatentiaError(
                f"{path} holds codes of shape {_shapes(code)}, but this model needs {wanted}."
            )
    uneven = any(len(x) != len(code) for code in batches for x in code.detail.values())
    if uneven or sum(map(len, batches)) != len(names):
        raise LatentiaError(f"{path} has lost some of its codes or names. Write it again.")
    return batches, names


def _shapes(code: Code) -> dict[str, tuple[int, ...]]:
    """Those of one image's tensors."""
    return {name: tuple(x.shape[1:]) for name, x in {"latent": code.latent, **code.detail}.items()}


def _batches(tensors: Mapping[str, Tensor]) -> list[Code]:
    parts: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        number, _, rest = name.partition(".")
        numbered = number.isdecimal()
        parts[int(number) if numbered else 0][rest if numbered else name] = tensor
    return [Code(parts[n]["latent"], section(parts[n], "detail.")) for n in range(len(parts) or 1)]


def _read_arrays(path: Path) -> tuple[list[Code], list[str], str]:
    loaded = read_arrays(path)
    arrays = dict(loaded) if isinstance(loaded, Mapping) else {"latent": loaded}
    try:
        if arrays.get("format", FORMAT) > FORMAT:
            raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
        if "w" in arrays:
            arrays.setdefault("latent", arrays["w"])
        ours = (name for name in arrays if re.fullmatch(r"(\d+\.)?(latent|detail\..+)", name))
        tensors = {name: as_real(arrays[name], path).float() for name in ours}
        batches = _batches(tensors)
        numbers = (f"{index:05}" for index in range(sum(map(len, batches))))
        names = list(map(str, arrays.get("names", numbers)))
    except (KeyError, TypeError, ValueError) as error:
        raise LatentiaError(f"{path} holds no array of codes. Write it with `encode`.") from error
    require_finite(tensors, path)
    return batches, names, str(arrays.get("decoder", ""))
