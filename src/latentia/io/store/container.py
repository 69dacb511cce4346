"""The envelope of every file that Latentia stores: safetensors with one JSON header."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from latentia.core.errors import LatentiaError, UnknownFamily
from latentia.io.files import atomic_write

FORMAT = 1
_KEY = "latentia"
# What building on wrong content raises.
MISFITS = (LookupError, TypeError, AttributeError, ValueError, RuntimeError, ArithmeticError)


def metadata(holds: str, header: Mapping[str, Any]) -> dict[str, str]:
    return {_KEY: json.dumps({"format": FORMAT, "holds": holds, **header})}


def require_same_kind(path: Path, holds: str) -> None:
    """Only a file that Latentia wrote for the same purpose may be replaced, whole or not."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if start and not re.search(rf'"{_KEY}"\W+format\W+\d+\W+holds\W+{holds}'.encode(), start):
            raise LatentiaError(
                f"{path} exists and is not a Latentia {holds} file. Move it, or choose another."
            )


def write_container(
    path: Path, holds: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    require_same_kind(path, holds)
    dense = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic_write(path) as file:
        file.write(save(dense, metadata(holds, header)))


@contextmanager
def open_container(path: Path, holds: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """A file's header and tensors. Content that the caller cannot use is reported as damage."""
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_KEY)
            if text is None:
                raise LatentiaError(f"{path} was not written by Latentia, so it holds no {holds}.")
            header = json.loads(text)
            if header["format"] > FORMAT:
                raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
            if header["holds"] != holds:
                raise LatentiaError(f"{path} is a {header['holds']} file, not a {holds} file.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        require_finite(tensors, path)
        yield header, tensors
    except UnknownFamily as error:
        raise UnknownFamily(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise LatentiaError(f"{path} does not exist. Check the path.") from error
    except (OSError, SafetensorError, *MISFITS) as error:
        raise LatentiaError(
            f"{path} is truncated or damaged, or is not a Latentia {holds} file; copy it again."
        ) from error


def require_finite(tensors: Mapping[str, Tensor], origin: object) -> None:
    for name, tensor in tensors.items():
        if not tensor.isfinite().all():
            raise LatentiaError(f"{origin} has NaN or infinite values in {name}; use another copy.")


def section(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def prefixed(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}
