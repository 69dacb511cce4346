"""Reading pickles without running anything in them."""

import argparse
import io
import pickle
import pickletools
import re
import struct
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor, _weights_only_unpickler

from latentia.core.errors import LatentiaError
from latentia.core.limits import require_modest, require_modest_zip

# How a file in PyTorch's format from before zips begins.
_LEGACY_TORCH = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)


class _Forbidden(pickle.UnpicklingError):
    """A pickle asks for the global of this name, which is not on the allow-list."""


def _stand_in(module: str, name: str) -> Any:
    """What replaces a global of NVIDIA's pickles, made afresh because a pickle can alter it."""
    match module.replace("numpy._core", "numpy.core"), name:
        case "torch_utils.persistence", "_reconstruct_persistent_obj":
            # The rest of the record is the module's source code.
            return lambda record: record["state"]
        case "torch.storage", "_load_from_bytes":
            return _storage
        case "torch._utils", "_rebuild_tensor_v2":
            return lambda *layout: torch._utils._rebuild_tensor(*layout[:4])
        case "torch._utils", "_rebuild_parameter":
            return lambda tensor, *_: tensor
        case ("collections", "OrderedDict") | ("dnnlib.util", "EasyDict"):
            return type("Record", (OrderedDict,), {})
        case "dnnlib.tflib.network", "Network":
            return type("Network", (dict,), {"__setstate__": dict.update})
        case "builtins", "set":
            return lambda items=(): set(items)
        case ("numpy", "dtype" | "ndarray") | ("numpy.core.multiarray", "_reconstruct"):
            return type("Parts", (), {"__init__": _keep_arguments, "__setstate__": _keep_state})
        case "numpy.core.multiarray", "scalar":
            return lambda dtype, data: _numbers(data, dtype).item()
        case "numpy.core.numeric", "_frombuffer":
            return lambda *parts: _array(*parts)
    raise _Forbidden(f"{module}.{name}")


def _storage(data: bytes) -> Any:
    """PyTorch nests its oldest format, which cannot be compressed."""
    if data.startswith(b"PK"):
        raise pickle.UnpicklingError("a storage is a zip")
    return _torch_load(io.BytesIO(data), zipped=False)


@contextmanager
def _noticing_the_end(file: BinaryIO) -> Iterator[None]:
    """Parsers raise many types when their input runs out, so the place in the file decides."""
    try:
        yield
    except (ValueError, LookupError, RuntimeError, struct.error, pickle.UnpicklingError) as error:
        if file.read(1):
            raise
        raise EOFError from error


def _torch_load(file: BinaryIO, zipped: bool) -> Any:
    with torch.serialization.safe_globals([argparse.Namespace]):
        try:
            with nullcontext() if zipped else _noticing_the_end(file):
                return torch.load(file, "cpu", weights_only=True)
        except (EOFError, pickle.UnpicklingError) as error:
            # torch's refusal has no type of its own, so the file is searched for the cause.
            if forbidden := _forbidden_globals(file, zipped):
                raise _Forbidden(min(forbidden)) from error
            raise


def _forbidden_globals(file: BinaryIO, zipped: bool) -> set[str]:
    file.seek(0)
    if zipped:
        return set(torch.serialization.get_unsafe_globals_in_checkpoint(file))
    unpickler, found = _weights_only_unpickler, set[str]()
    # In the old format, three pickles of header come before the content's.
    with suppress(Exception):
        for _ in range(4):
            found |= unpickler.get_globals_in_pkl(file)
    return found - {*unpickler._get_allowed_globals(), *unpickler._get_user_allowed_globals()}


def _keep_arguments(self: Any, *arguments: object) -> None:
    self.arguments = arguments


def _keep_state(self: Any, state: object) -> None:
    self.state = state


def _numbers(data: bytes, dtype: Any) -> Any:
    """NumPy never sees the pickle's own account of a type, which can describe pointers."""
    code = dtype.state[1] + dtype.arguments[0]
    if not re.fullmatch(r"[<>|=][bfiu][1248]", code):
        raise pickle.UnpicklingError(f"the NumPy type {code} is not on the allow-list")
    return np.frombuffer(data, code)


def _array(data: bytes, dtype: Any, shape: tuple[int, ...], order: Any) -> Tensor:
    return torch.from_numpy(_numbers(data, dtype).reshape(shape, order=order).astype(np.float32))


def as_tensor(value: Any) -> Tensor:
    """A NumPy array or scalar of a pickle."""
    if isinstance(value, Tensor | float | int):
        return torch.as_tensor(value, dtype=torch.float32)
    _, shape, dtype, fortran, data = value.state
    return _array(data, dtype, shape, "F" if fortran else "C")


class _AllowList(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _stand_in(module, name)


def _unpickled(file: BinaryIO) -> Any:
    start = file.tell()
    # The unpickler allocates whatever a length or a memo's index claims. This only reads.
    with _noticing_the_end(file):
        for opcode, argument, place in pickletools.genops(file):
            if opcode.name.endswith("PUT") and not 0 <= (argument or 0) <= (place or 0):
                raise pickle.UnpicklingError("a memo's index is out of range")
    file.seek(start)
    return _AllowList(file).load()


def _check_content(content: Any, path: Path) -> None:
    """One stored value can stand for a vast tensor, and one list for an endless tree."""
    waiting, size, visits = [content], 0, max(1 << 20, path.stat().st_size // 2)
    while waiting:
        value = waiting.pop()
        if isinstance(value, Tensor):
            size += value.numel() * value.element_size()
        elif isinstance(value, bytes):
            size += len(value)
        elif isinstance(value, Mapping | list | tuple):
            if (visits := visits - len(value)) < 0:
                raise pickle.UnpicklingError("it holds itself")
            waiting += value.values() if isinstance(value, Mapping) else value
        elif hasattr(value, "state"):  # The stand-in for a NumPy array.
            waiting.append((value.state,))
    require_modest(path, size)


def read_saved_object(file: BinaryIO, path: Path) -> Any:
    """The one object that `np.save` pickled after its header. Arrays in it need `as_tensor`."""
    wrapper = _unpickled(file)
    _check_content(wrapper, path)
    (content,) = wrapper.state[-1]
    return content


def read_foreign(path: Path) -> Any:
    """The tensors and plain values in a PyTorch file or one of NVIDIA's pickles, on the CPU."""
    start = b""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            start = file.peek()[:200]
            if start.startswith(b"PK"):
                require_modest_zip(path)
                content = _torch_load(file, zipped=True)
            elif start.startswith(_LEGACY_TORCH):
                # torch reads this format past Python's buffer, which would hide where it stopped.
                with path.open("rb", buffering=0) as raw:
                    content = _torch_load(raw, zipped=False)
            else:
                content = _unpickled(file)
        _check_content(content, path)
        return content
    except LatentiaError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise LatentiaError(f"{path} {_fault(path, start, error)}.") from error


def _fault(path: Path, start: bytes, error: Exception) -> str:
    if isinstance(error, OSError) and not start:
        return f"could not be opened: {error.strerror}"
    if re.match(rb"(\xef\xbb\xbf)?\s*<", start):
        return "is an HTML page, not a checkpoint; download the file again in a browser"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not a checkpoint; fetch the file with `git lfs pull`"
    if start[:1] not in b"\x80P":
        return "is not a checkpoint; download or copy it again"
    if isinstance(error, _Forbidden):
        return f"holds an object of type {error}, which could run code, so it was not opened"
    if isinstance(error, EOFError) or (start.startswith(b"PK") and not zipfile.is_zipfile(path)):
        return "is truncated, as a broken download leaves it; download or copy it again"
    # torch raises one type for a damaged record and for a failed allocation.
    if isinstance(error, MemoryError | RuntimeError):
        return "is damaged, or needs more memory than there is; download or copy it again"
    return "is damaged, or is not a checkpoint; download or copy it again"


def as_mapping(content: Any) -> Mapping[str, Any]:
    """A pickle of the TensorFlow era is three networks, or the averaged generator alone."""
    if is_tensorflow_network(content):
        return {"G_ema": content}
    if isinstance(content, list | tuple) and len(content) == 3:
        return dict(zip(("G", "D", "G_ema"), content, strict=True))
    return content if isinstance(content, Mapping) else {}


def is_tensorflow_network(content: Any) -> bool:
    return isinstance(content, Mapping) and "variables" in content
