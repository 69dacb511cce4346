"""What a page needs to take pictures in and hand them out."""

import io
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

from latentia.faces.edit import FaceEdit
from latentia.faces.picture import PictureEdit
from latentia.io.images.metadata import Origin
from latentia.io.images.read import Photo, digest, read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import Source
from latentia.io.images.write import save_png, save_sweep

__all__ = [
    "Origin",
    "Photo",
    "read_upload",
    "save_png",
    "save_sweep",
    "sheet",
    "unlock_cached_properties",
    "upload_digest",
]


@dataclass(frozen=True, slots=True)
class _InMemory(Source):
    content: bytes = field(default=b"", repr=False)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)


def read_upload(path: Path, content: bytes | None = None) -> Photo:
    """Given its `content`, the file need not exist. An error names it, and not its folder."""
    if content is None:
        return read_photo(Source(path.name, path, private=True))
    return read_photo(_InMemory(path.name, path, private=True, content=content))


def upload_digest(content: bytes) -> str:
    """What the command line records of a file with this content."""
    return digest(_InMemory("", Path(), content=content))


def unlock_cached_properties() -> None:
    """Let threads encode different photos at once, as they can from Python 3.12 on.

    In 3.11 a cached property has one lock for all instances, which a refinement would hold.
    """
    for member in (*vars(FaceEdit).values(), *vars(PictureEdit).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = nullcontext()
