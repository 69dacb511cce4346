"""The picture formats that are read."""

from collections.abc import Callable
from typing import IO

from PIL import Image
from pillow_heif import register_heif_opener

register_heif_opener()

# A fixed list, because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS
)


def is_image(opener: Callable[[], IO[bytes]]) -> bool:
    """Whether a file begins as a picture does, whatever its name."""
    try:
        with opener() as file, Image.open(file, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # Decoders and archives raise many types; each means "not a picture".
        return False
