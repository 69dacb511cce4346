"""Codes from any program's file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.core.errors import LatentiaError
from latentia.io.foreign.arrays import as_real, read_arrays
from latentia.io.images import formats
from latentia.io.tables.codes import read_code_table

_TABLES = (".csv", ".tsv", ".txt")
SUFFIXES = (".npy", ".npz", ".safetensors", ".pt", ".pth", *_TABLES)


def read_any_codes(path: Path, key: str | None, note: Callable[[str], None]) -> Tensor:
    """The codes in a file, as floats of shape (N, ...). `key` picks among several arrays."""
    if path.suffix.lower() in _TABLES and path.is_file():
        return read_code_table(path, note)
    return as_real(_pick(read_arrays(path), key, path), path)


def read_code_arrays(path: Path) -> dict[str, Any]:
    """A file's arrays, with other tools' codes as `latent` and their pictures as `names`."""
    content = read_arrays(path)
    arrays = dict(content) if isinstance(content, Mapping) else {"latent": content}
    if _names_pictures(arrays) or _holds_records(arrays):
        latent = _stacked(arrays, path)
        return {"latent": latent[:, None] if latent.ndim == 2 else latent, "names": list(arrays)}
    if "w" in arrays:
        arrays.setdefault("latent", arrays["w"])
    if getattr(arrays.get("latent"), "ndim", 0) == 1:
        arrays["latent"] = arrays["latent"][None]
    return arrays


def as_w_plus(code: Code, model: Decoder, path: Path) -> Code:
    """W codes, (N, width) or (N, 1, width), repeated for each layer. Others stay as they are."""
    rows, width = model.latent_shape[0], model.latent_shape[-1]
    if not model.layered or code.latent.shape[1:] not in ((width,), (1, width)):
        return code
    if code.latent.shape == (rows, width):
        raise LatentiaError(
            f"{path} could hold one W+ code or {rows} W codes. Save it with the shape "
            f"(1, {rows}, {width}) or ({rows}, 1, {width})."
        )
    return Code(code.latent.reshape(-1, 1, width).expand(-1, rows, -1), code.detail)


def _names_pictures(content: Mapping[Any, Any]) -> bool:
    suffixes = {Path(str(name)).suffix.lower() for name in content}
    return bool(suffixes) and suffixes <= set(formats.SUFFIXES)


def _holds_records(content: Mapping[Any, Any]) -> bool:
    """rosinality's projector keeps a record for each picture, with its `latent`."""
    return bool(content) and all(isinstance(x, Mapping) and "latent" in x for x in content.values())


def _stacked(content: Mapping[Any, Any], path: Path) -> Tensor:
    """The codes of a file that has an entry for each picture."""
    found = (x.get("latent") if isinstance(x, Mapping) else x for x in content.values())
    codes = [as_real(x, path).float() for x in found]
    if len({code.shape for code in codes}) > 1:
        raise LatentiaError(f"{path} holds codes of several shapes. Save each shape apart.")
    return torch.stack(codes)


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
    if _names_pictures(content):
        return _stacked(content, path)
    if "0.latent" in content:
        raise LatentiaError(f"{path} holds codes of several sizes. Encode the images with --size.")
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
