"""The metadata in a file, in each of the places where cameras and editors put it."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import Any

from PIL import ExifTags, Image, TiffImagePlugin, TiffTags

from latentia.io.images.xmp import AND, read_xmp

_Tag = ExifTags.Base
_RESOLUTION = _Tag.XResolution, _Tag.YResolution, _Tag.ResolutionUnit
_UNITS_TO_AN_INCH = {2: 1, 3: 2.54}
_IPTC_RESOURCE = 0x0404


def decoded(raw: bytes) -> str:
    """Text of no stated encoding. What is not UTF-8 is most often from a western Windows."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


class Tags:
    """A damaged block counts as empty, as the pixels and the other blocks may be good.

    Attributes:
        exif: By tag. Pillow reads its text as Latin-1.
        xmp: By name.
        iptc: By the number within the application record.
    """

    def __init__(self, image: Image.Image) -> None:
        self.info = image.info
        self.exif: dict[int, Any] = {}
        self.xmp: dict[str, str] = {}
        self.iptc: dict[int, str] = {}
        # Each reader raises many types.
        with suppress(Exception):
            self.exif |= image.getexif()
            self.exif |= image.getexif().get_ifd(ExifTags.IFD.Exif)
        with suppress(Exception):
            packet = self.info.get("xmp") or self._raw_profile("xmp")
            self.xmp = read_xmp(packet.encode() if isinstance(packet, str) else packet)
        with suppress(Exception):
            self.iptc = _read_iptc(self._iptc_block(image))

    def resolution(self) -> tuple[float, float] | None:
        """Pixels to an inch, across and down the upright picture."""
        stated: list[list[Any]] = [
            [self.exif.get(tag) for tag in _RESOLUTION],
            [*self.info.get("dpi", (None, None)), 2],
            [self.xmp.get(f"tiff:{tag.name}") for tag in _RESOLUTION],
        ]
        found = []
        for x, y, unit in stated:
            with suppress(TypeError, ValueError, KeyError, ArithmeticError):
                scale = _UNITS_TO_AN_INCH[int(unit or 2)]
                # PNG counts whole pixels to a metre, which makes 299.9994 of 300.
                x, y = (round(float(Fraction(str(n))) * scale, 1) for n in (x, y))
                if 1 < min(x, y) <= max(x, y) < 2**16:
                    found.append((y, x) if self.exif.get(_Tag.Orientation, 1) > 4 else (x, y))
        # 72 is also what programs write when they know none.
        return min(found, key=lambda dpi: dpi == (72, 72), default=None)

    def _raw_profile(self, kind: str) -> bytes:
        """As ImageMagick and GIMP put a block into a PNG: a name, a length and hexadecimals."""
        return bytes.fromhex("".join(self.info.get(f"Raw profile type {kind}", "").split()[2:]))

    def _iptc_block(self, image: Image.Image) -> bytes:
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            # Photoshop declares these bytes as numbers.
            image.tag_v2.tagtype[TiffImagePlugin.IPTC_NAA_CHUNK] = TiffTags.UNDEFINED
            return image.tag_v2.get(TiffImagePlugin.IPTC_NAA_CHUNK, b"")
        return self.info.get("photoshop", {}).get(_IPTC_RESOURCE) or self._raw_profile("iptc")


def _read_iptc(block: bytes) -> dict[int, str]:
    """Each entry is 0x1C, a record, a number, a length of two bytes, and the value."""
    values: dict[int, list[str]] = {}
    at = found.start() if (found := re.search(rb"\x1c[\x01\x02]", block)) else len(block)
    while block[at : at + 1] == b"\x1c":
        end = at + 5 + int.from_bytes(block[at + 3 : at + 5])
        if block[at + 1] == 2:
            values.setdefault(block[at + 2], []).append(decoded(block[at + 5 : end]))
        at = end
    return {number: AND.join(texts) for number, texts in values.items()}
