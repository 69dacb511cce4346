"""A matrix of codes from any program's file."""

import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from latentia.errors import LatentiaError
from latentia.store.importers.code_table import read_code_table
from latentia.store.importers.unpickle import read_foreign

_TABLES = (".csv", ".tsv", ".txt")
SUFFIXES = (".npy", ".npz", ".safetensors", ".pt", ".pth", *_TABLES)


def read_any_codes(path: Path, key: str | None, note: Callable[[str], None]) -> Tensor:
    """The codes in a file, as floats of shape (N, ...). `key` picks among several arrays."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise LatentiaError(f"{path} does not exist. Check the path.")
    if suffix in _TABLES:
        return read_code_table(path, note)
    try:
        if suffix == ".safetensors":
            found = _pick(load_file(path), key, path)
        elif suffix in (".npy", ".npz"):
            with path.open("rb") as file:
                found = _pick(np.load(file, allow_pickle=False), key, path)
        else:
            found = _pick(read_foreign(path), key, path)
        if isinstance(found, np.ndarray):
            found = torch.from_numpy(found.astype(found.dtype.newbyteorder("="), copy=False))
    except (EOFError, ValueError, TypeError, SafetensorError, zipfile.BadZipFile) as error:
        raise LatentiaError(
            f"{path} is damaged, or holds objects other than numbers. Save one array of codes."
        ) from error
    if not isinstance(found, Tensor) or not found.ndim or found.is_complex() or found.is_sparse:
        raise LatentiaError(f"{path} holds no array of real codes. Save one with a code to a row.")
    found = found.detach()
    return found if found.dtype in (torch.float32, torch.float64) else found.float()


def _pick(content: Any, key: str | None, path: Path) -> Any:
    """The array that was asked for, our own latents, or the only candidate."""
    if isinstance(content, list | tuple) and content and all(map(torch.is_tensor, content)):
        return _joined(list(content), path)
    if not isinstance(content, Mapping):
        return content
    names = ", ".join(map(str, list(content)[:12]))
    if key is not None:
        if key not in content:
            raise LatentiaError(f"{path} has no array {key!r}. It has {names}.")
        return _pick(content[key], None, path)
    if "latent" in content:
        return content["latent"]
    arrays = [x for x in content.values() if getattr(x, "ndim", 0) > 0]
    matrices = [x for x in arrays if x.ndim > 1] or arrays
    if len(matrices) != 1:
        raise LatentiaError(f"{path} holds several things: {names}. Name the codes with --key.")
    return matrices[0]


def _joined(parts: list[Tensor], path: Path) -> Tensor:
    """A list of vectors is a list of codes. Longer parts are batches only if that is plain."""
    if all(part.shape == parts[0].shape and part.ndim < 2 for part in parts):
        return torch.stack(parts)
    alike = all(part.ndim > 1 and part.shape[1:] == parts[0].shape[1:] for part in parts)
    lengths = {len(part) for part in parts} if alike else set()
    if alike and (lengths == {1} or len(lengths) > 1 or len(parts) == 1):
        return torch.cat(parts)
    raise LatentiaError(
        f"{path} holds a list of tensors that could be codes or batches. Stack or concatenate "
        "them into one, with a code to a row."
    )
