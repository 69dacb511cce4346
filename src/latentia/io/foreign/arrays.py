"""The arrays in any program's file."""

import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.core.limits import require_modest_zip
from latentia.io.foreign.unpickle import as_tensor, read_foreign, read_saved_object


def read_arrays(path: Path) -> Any:
    """An array, or a container of them, by the file's suffix."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise LatentiaError(f"{path} does not exist. Check the path.")
    try:
        if suffix == ".safetensors":
            return load_file(path)
        if suffix not in (".npy", ".npz"):
            return read_foreign(path)
        require_modest_zip(path)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if _holds_objects(file):
                return _named_arrays(read_saved_object(file, path))
            file.seek(0)
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except LatentiaError:
        raise
    except MemoryError as error:
        raise LatentiaError(f"{path} is damaged, or needs more memory than there is.") from error
    except Exception as error:  # Zips and NumPy's headers raise many types for a damaged file.
        raise LatentiaError(
            f"{path} is damaged, or holds objects other than numbers. Save one array in it."
        ) from error


def _holds_objects(file: BinaryIO) -> bool:
    """Read past the header of a .npy file, and say whether a pickle follows."""
    first_version = file.read(np.lib.format.MAGIC_LEN) == np.lib.format.magic(1, 0)
    return first_version and np.lib.format.read_array_header_1_0(file)[2].hasobject


def _named_arrays(content: dict[str, Any]) -> dict[str, Tensor]:
    """ReStyle lists each picture's code after every pass, and the last is its result."""
    arrays = {name: as_tensor(x[-1] if isinstance(x, list) else x) for name, x in content.items()}
    if not all(x.ndim for x in arrays.values()):
        raise TypeError("a value is no array")
    return arrays


def as_real(found: Any, path: Path) -> Tensor:
    """One array of `path`, in single or double precision."""
    if isinstance(found, np.ndarray) and found.dtype.kind in "biuf" and found.itemsize <= 8:
        found = torch.from_numpy(found.astype(found.dtype.newbyteorder("="), copy=False))
    if not isinstance(found, Tensor) or not found.ndim or found.is_complex() or found.is_sparse:
        raise LatentiaError(f"{path} holds no array of real numbers. Save one in it.")
    found = found.detach()
    return found if found.dtype in (torch.float32, torch.float64) else found.float()
