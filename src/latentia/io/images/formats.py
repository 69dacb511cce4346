"""The picture formats that are read and written."""

from collections.abc import Callable
from threading import Lock
from typing import IO

from PIL import Image, TiffImagePlugin
from pillow_heif import register_heif_opener

register_heif_opener()
# Pillow knows 16-bit white-is-zero TIFF in the other byte order only.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))

# A fixed list, because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS
)
WRITTEN = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_OPENING = Lock()


def tiff_tag(image: Image.Image, tag: int) -> object:
    return image.tag_v2.get(tag) if isinstance(image, TiffImagePlugin.TiffImageFile) else None


def open_image(file: IO[bytes]) -> Image.Image:
    """A picture whose header has been read."""
    with _OPENING:
        image = Image.open(file, formats=FORMATS)
        if tiff_tag(image, TiffImagePlugin.PLANAR_CONFIGURATION) != 2:
            return image
        # Pillow's own decoder takes every plane for 8 bits. Its switch to libtiff is global, and
        # would spoil big-endian floats, so it is on for this file alone.
        before, TiffImagePlugin.READ_LIBTIFF = TiffImagePlugin.READ_LIBTIFF, True
        try:
            return Image.open(file, formats=FORMATS)
        finally:
            TiffImagePlugin.READ_LIBTIFF = before


def is_image(opener: Callable[[], IO[bytes]]) -> bool:
    """Whether a file begins as a picture does, whatever its name."""
    try:
        with opener() as file, open_image(file):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # Decoders and archives raise many types; each means "not a picture".
        return False
