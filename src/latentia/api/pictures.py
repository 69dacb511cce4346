"""What a page needs to take pictures in and hand them out."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from latentia.io.images.metadata import Origin
from latentia.io.images.read import Photo, digest, read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import Source
from latentia.io.images.tensors import render
from latentia.io.images.write import save_png, save_sweep

__all__ = [
    "Origin",
    "Photo",
    "read_upload",
    "render",
    "save_png",
    "save_sweep",
    "sheet",
    "upload_digest",
]


@dataclass(frozen=True, slots=True)
class _InMemory(Source):
    content: bytes = field(default=b"", repr=False)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)


def read_upload(name: str, content: bytes) -> Photo:
    """An error names the file, and not its folder."""
    bare = Path(name).name
    return read_photo(_InMemory(bare, Path(bare), content=content))


def upload_digest(content: bytes) -> str:
    """What the command line records of a file with this content."""
    return digest(_InMemory("", Path(), content=content))
