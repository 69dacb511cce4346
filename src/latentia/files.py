"""Writing files without losing any."""

import errno
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from latentia.errors import LatentiaError

SOFTWARE = "Latentia"
# How a report begins, so that a later one may replace it.
MARK = f"software: {SOFTWARE}"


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
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        mend = "Make room, and repeat the command" if full else "Choose another place"
        raise LatentiaError(
            f"{path} could not be written: {error.strerror or error}. {mend}."
        ) from error


def clear_partial_files(folder: Path) -> None:
    """Delete what `write_whole` left when it was killed. Nothing else may be writing here."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        path.unlink()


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


def require_ours(path: Path) -> None:
    """An earlier report may be replaced. Anyone else's file may not."""
    if path.exists():
        with path.open("rb") as file:
            if not re.search(rb"software\W+" + SOFTWARE.encode(), file.read(100)):
                raise LatentiaError(
                    f"{path} exists and was not made by Latentia. Move it, or choose another --out."
                )


def write_json(path: Path, content: Mapping[str, object]) -> None:
    with write_whole(path) as file:
        file.write(json.dumps({"software": SOFTWARE, **content}, indent=2).encode() + b"\n")
