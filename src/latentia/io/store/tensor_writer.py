"""Tensors that grow batch by batch on the disk, and are then written out without being loaded.

NumPy and safetensors write only what is in memory, or mapped into it.
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from torch import Tensor


class TensorWriter:
    """Keeps float32 rows in the file `scratch`.

    Attributes:
        parts: For each tensor's name, the place and shape of its batches in that file.
    """

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch, self._count = scratch, 0
        self.parts: dict[str, list[tuple[int, tuple[int, ...]]]] = {}
        self._numbered = self.parts.copy()

    def append(self, batch: Mapping[str, Tensor]) -> None:
        for name, rows in batch.items():
            part = self._scratch.seek(0, 2), tuple(rows.shape)
            self._scratch.write(rows.detach().cpu().numpy().astype("<f4").tobytes())
            self.parts.setdefault(name, []).append(part)
            self._numbered[f"{self._count}.{name}"] = [part]
        self._count += 1

    def number_batches(self) -> None:
        """Keep each batch as tensors of its own, whose names start with its number."""
        self.parts = self._numbered

    def shape(self, name: str) -> tuple[int, ...]:
        shapes = [shape for _, shape in self.parts[name]]
        return sum(shape[0] for shape in shapes), *shapes[0][1:]

    def content(self, name: str) -> Iterator[bytes]:
        for start, shape in self.parts[name]:
            self._scratch.seek(start)
            yield self._scratch.read(4 * math.prod(shape))

    def write_npy(self, file: IO[bytes], name: str) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": self.shape(name)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(self.content(name))

    def write_npz(self, file: IO[bytes], values: Mapping[str, Any]) -> None:
        with ZipFile(file, "w") as archive:
            for name in (*self.parts, *values):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    if name in values:
                        np.save(entry, values[name], allow_pickle=False)
                    else:
                        self.write_npy(entry, name)

    def write_safetensors(self, file: IO[bytes], metadata: Mapping[str, str]) -> None:
        header: dict[str, object] = {"__metadata__": metadata}
        end = 0
        for name in self.parts:
            start, end = end, end + 4 * math.prod(shape := self.shape(name))
            header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        file.write(len(text).to_bytes(8, "little") + text)
        for name in self.parts:
            file.writelines(self.content(name))
