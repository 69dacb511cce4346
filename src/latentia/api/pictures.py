"""What a page needs to take pictures in and hand them out."""

from pathlib import Path

from latentia.io.images.metadata import Origin
from latentia.io.images.read import Photo, read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import Source
from latentia.io.images.write import save_png, save_sweep
from latentia.io.page import embedded

__all__ = ["Origin", "Photo", "embedded", "read_upload", "save_png", "save_sweep", "sheet"]


def read_upload(path: Path) -> Photo:
    """An error names the file, and not its folder."""
    return read_photo(Source(path.name, path, private=True))
