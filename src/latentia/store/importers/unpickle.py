"""Reading pickles without running anything in them."""

import argparse
import io
import pickle
import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch

from latentia.errors import LatentiaError

# How a file in PyTorch's format from before zips begins.
_LEGACY_TORCH = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)


def _stand_in(module: str, name: str) -> Any:
    """What replaces a global of NVIDIA's pickles, made afresh because a pickle can alter it."""
    match module.replace("numpy._core", "numpy.core"), name:
        case "torch_utils.persistence", "_reconstruct_persistent_obj":
            # The rest of the record is the module's source code.
            return lambda record: record["state"]
        case "torch.storage", "_load_from_bytes":
            return lambda data: torch.load(io.BytesIO(data), "cpu", weights_only=True)
        case "torch._utils", "_rebuild_tensor_v2":
            return lambda *layout: torch._utils._rebuild_tensor(*layout[:4])
        case "torch._utils", "_rebuild_parameter":
            return lambda tensor, *_: tensor
        case ("collections", "OrderedDict") | ("dnnlib.util", "EasyDict"):
            return type("Record", (OrderedDict,), {})
        case "builtins", "set":
            return lambda items=(): set(items)
        case ("numpy", "dtype") | ("numpy.core.multiarray", "scalar"):
            return type("Unread", (), {"__init__": _ignore, "__setstate__": _ignore})
    raise pickle.UnpicklingError(f"{module}.{name} is not on the allow-list")


def _ignore(*_: object) -> None:
    pass


class _AllowList(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _stand_in(module, name)


def read_foreign(path: Path) -> Any:
    """The tensors and plain values in a PyTorch file or one of NVIDIA's pickles, on the CPU."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if zipfile.is_zipfile(path) or file.peek().startswith(_LEGACY_TORCH):
                with torch.serialization.safe_globals([argparse.Namespace]):
                    return torch.load(file, "cpu", weights_only=True)
            return _AllowList(file).load()
    except Exception as error:  # A damaged pickle can raise anything.
        raise LatentiaError(
            f"{path} is not a checkpoint that can be read safely: it is damaged, of an unknown "
            "kind, or holds objects other than tensors. Nothing in it was run."
        ) from error
