"""Writing files without losing any."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from latentia.errors import LatentiaError


@contextmanager
def write_whole(path: Path) -> Iterator[BinaryIO]:
    """Open `path` for writing. It appears complete, or stays as it was."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LatentiaError(
            f"{path} could not be written: {error.strerror or error}. Choose another place."
        ) from error


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that are inputs, under whatever name or link."""

    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        stats = ((path.stat(), path) for path in paths if path.exists())
        return {(stat.st_dev, stat.st_ino): path for stat, path in stats}

    taken = identities(inputs)
    for identity, path in identities(outputs).items():
        if identity in taken:
            raise LatentiaError(
                f"{path} is an input and would be overwritten. Choose another --out."
            )
