"""Codes with the names of their images.

Safetensors and `.npz` hold everything. For other tools, `.npz` repeats W+ codes under NVIDIA's
name, `w`, and `.npy` and e4e's `.pt` hold the latents alone. These three end with the mark of their
images, where those tools do not look: in a zip's comment, or after the array.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZipFile

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.core.errors import LatentiaError
from latentia.io.files import (
    atomic_write,
    is_same_input,
    mark,
    marked_input,
    not_ours,
    require_writable,
)
from latentia.io.foreign.arrays import as_real
from latentia.io.foreign.codes import as_w_plus, read_code_arrays
from latentia.io.store.container import (
    FORMAT,
    metadata,
    open_container,
    prefixed,
    require_finite,
    section,
)
from latentia.io.store.tensor_writer import TensorWriter

BARE = (".npy", ".pt")
SUFFIXES = (".safetensors", ".npz", *BARE)
_MARK, _MARK_BYTES = "mark", 512


def codes_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise LatentiaError(f"{path} is not named as codes are. End it in {', '.join(SUFFIXES)}.")
    return path.suffix.lower()


def check_codes_target(path: Path) -> None:
    codes_suffix(path)
    require_writable(path)


def require_replaceable(path: Path, digests: Collection[str]) -> None:
    """Only earlier codes of these images, or of some of them, may be replaced."""
    if path.exists() and not is_same_input(marked_input(_mark_of(path)), set(digests)):
        raise not_ours(path, "from these images")


def _mark_of(path: Path) -> str:
    if codes_suffix(path) == ".safetensors":
        try:
            with safe_open(path, "pt") as stored:
                return str((stored.metadata() or {}).get(_MARK))
        except SafetensorError:
            return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _MARK_BYTES))
        return file.read().decode("latin-1")


def save_codes(
    path: Path,
    batches: Iterable[tuple[Sequence[str], Code]],
    model: Decoder,
    digests: Collection[str] = (),
) -> int:
    """Write batches of named codes as they come, and return how many codes there are.

    Batches of one shape are joined. Otherwise each one's tensors start with its number.

    Args:
        digests: Those of the images, whose next codes may replace these.
    """
    suffix, names, shapes = codes_suffix(path), list[str](), set()
    with atomic_write(path) as file, TemporaryFile(dir=path.parent) as scratch:
        writer = TensorWriter(scratch)
        for own, code in batches:
            names += own
            shapes.add(tuple(_shapes(code).items()))
            if len(shapes) > 1 and suffix in BARE:
                raise LatentiaError(
                    f"The images differ in size, so their codes do not fit a {suffix} file. "
                    "Give --size, or write a .safetensors or .npz file."
                )
            writer.append({"latent": code.latent} | prefixed(code.detail, "detail."))
        if not shapes:
            raise LatentiaError(f"No image could be encoded, so {path} was not written.")
        if len(shapes) > 1:
            writer.number_batches()
        header = {"names": names, "decoder": model.fingerprint()}
        if suffix == ".safetensors":
            writer.write_safetensors(file, metadata("codes", header) | {_MARK: mark(digests)})
        elif suffix == ".npy":
            writer.write_npy(file, "latent")
            np.save(file, mark(digests).encode())
        elif suffix == ".pt":
            values = torch.frombuffer(bytearray().join(writer.content("latent")), dtype=torch.float)
            torch.save(values.view(writer.shape("latent")), file)
        else:
            writer.parts |= {"w": writer.parts["latent"]} if model.layered else {}
            writer.write_npz(file, {"format": FORMAT, **header})
        if suffix in (".pt", ".npz"):
            with ZipFile(file, "a") as archive:
                archive.comment = mark(digests).encode()
    return len(names)


def read_codes(path: Path, model: Decoder) -> tuple[list[Code], list[str]]:
    """The batches of codes in a file and their names, provided that they belong to `model`."""
    batches, names, decoder = _read(path)
    if decoder and decoder != model.fingerprint():
        raise LatentiaError(f"{path} holds another model's codes. Pass that model as --model.")
    batches = [as_w_plus(code, model, path) for code in batches]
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


def maker(path: Path, names: Iterable[str], load: Callable[[str], Decoder]) -> str | None:
    """The first model with the codes' fingerprint or, if they record none, their shape."""
    batches, _, decoder = _read(path)
    for name in names:
        model = load(name)
        if decoder == model.fingerprint() if decoder else model.accepts(_shapes(batches[0])):
            return name
    return None


def _read(path: Path) -> tuple[list[Code], list[str], str]:
    if codes_suffix(path) != ".safetensors":
        return _read_arrays(path)
    with open_container(path, "codes") as (header, tensors):
        return _batches(tensors), list(map(str, header["names"])), header["decoder"]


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
    arrays = read_code_arrays(path)
    try:
        if arrays.get("format", FORMAT) > FORMAT:
            raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
        ours = (name for name in arrays if re.fullmatch(r"(\d+\.)?(latent|detail\..+)", name))
        tensors = {name: as_real(arrays[name], path).float() for name in ours}
        batches = _batches(tensors)
        numbers = (f"{index:05}" for index in range(sum(map(len, batches))))
        names = list(map(str, arrays.get("names", numbers)))
    except (KeyError, TypeError, ValueError) as error:
        raise LatentiaError(f"{path} holds no array of codes. Write it with `encode`.") from error
    require_finite(tensors, path)
    return batches, names, str(arrays.get("decoder", ""))
