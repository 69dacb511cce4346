"""Reading pickles without running anything in them."""

import argparse
import io
import pickle
import re
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.core.limits import require_modest_zip
from latentia.io.foreign.bounds import check_content, check_opcodes

# How a file in PyTorch's format from before zips begins.
_LEGACY_TORCH = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)
_ENDED = "truncated|unexpected EOF|exhausted|remain|not enough data|no newline"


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
    # Worded as PyTorch's own refusal is.
    raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not on the allow-list")


def _storage(data: bytes) -> Any:
    """PyTorch nests its oldest format, which cannot be compressed."""
    if data.startswith(b"PK"):
        raise pickle.UnpicklingError("a storage is a zip")
    return torch.load(io.BytesIO(data), "cpu", weights_only=True)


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
    check_opcodes(file)
    return _AllowList(file).load()


def read_saved_object(file: BinaryIO, path: Path) -> Any:
    """The one object that `np.save` pickled after its header. Arrays in it need `as_tensor`."""
    wrapper = _unpickled(file)
    check_content(wrapper, path)
    (content,) = wrapper.state[-1]
    return content


def read_foreign(path: Path) -> Any:
    """The tensors and plain values in a PyTorch file or one of NVIDIA's pickles, on the CPU."""
    start = b""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            start = file.peek()[:200]
            if start.startswith((b"PK", _LEGACY_TORCH)):
                require_modest_zip(path)
                with torch.serialization.safe_globals([argparse.Namespace]):
                    content = torch.load(file, "cpu", weights_only=True)
            else:
                content = _unpickled(file)
        check_content(content, path)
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
    if isinstance(error, MemoryError) or "can't allocate" in str(error):
        return "is damaged, or needs more memory than there is; download or copy it again"
    if start[:1] not in b"\x80P":
        return "is not a checkpoint; download or copy it again"
    ended = isinstance(error, EOFError) or re.search(_ENDED, str(error))
    if ended or (start.startswith(b"PK") and not zipfile.is_zipfile(path)):
        return "is truncated, as a broken download leaves it; download or copy it again"
    if found := re.search(r"GLOBAL (\w+\.[\w.]+)", str(error)):
        return f"holds an object of type {found[1]}, which could run code, so it was not opened"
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
