"""Tensors that grow row by row on the disk, and are then written out without being loaded."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Self
from zipfile import ZipFile

import numpy as np
from torch import Tensor


@dataclass
class Spooled:
    """A float32 tensor, as the places and lengths of its pieces in a file."""

    file: IO[bytes]
    shape: list[int]
    pieces: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, tensor: Tensor, file: IO[bytes]) -> Self:
        start, content = file.seek(0, 2), tensor.detach().cpu().numpy().astype("<f4").tobytes()
        return cls(file, list(tensor.shape), [(start, file.write(content))])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        shape = [sum(part.shape[0] for part in parts), *parts[0].shape[1:]]
        return cls(parts[0].file, shape, [piece for part in parts for piece in part.pieces])

    def content(self) -> Iterator[bytes]:
        for start, length in self.pieces:
            self.file.seek(start)
            yield self.file.read(length)


def write_npy(tensor: Spooled, file: IO[bytes]) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": tuple(tensor.shape)}
    np.lib.format.write_array_header_1_0(file, header)
    file.writelines(tensor.content())


def write_npz(tensors: Mapping[str, Spooled], values: Mapping[str, Any], file: IO[bytes]) -> None:
    with ZipFile(file, "w") as archive:
        for name, tensor in tensors.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                write_npy(tensor, entry)
        for name, value in values.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, value, allow_pickle=False)


def write_safetensors(
    tensors: Mapping[str, Spooled], metadata: Mapping[str, str], file: IO[bytes]
) -> None:
    """The library writes only what is in memory."""
    header: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + sum(length for _, length in tensor.pieces)
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for tensor in tensors.values():
        file.writelines(tensor.content())
