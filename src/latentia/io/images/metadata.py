"""A result's metadata: when the photo was taken and by whom, and how the result came about.

The tags that are kept are listed, as a location can hide in others: maker notes, XMP or a caption.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from PIL import ExifTags, Image

from latentia.io.files import SOFTWARE, mark, marked_input

Origin = Literal["edited", "generated", "cropped"]
_Tag = ExifTags.Base
_CREDIT = {_Tag.Artist: "Author", _Tag.Copyright: "Copyright"}
_TIMES = (
    _Tag.DateTimeOriginal,
    _Tag.OffsetTimeOriginal,
    _Tag.SubsecTimeOriginal,
    _Tag.DateTimeDigitized,
    _Tag.OffsetTimeDigitized,
    _Tag.SubsecTimeDigitized,
)
# All of a JPEG's EXIF has to fit into 64 KiB.
_LONGEST = 4096


@dataclass(frozen=True)
class Metadata:
    """Values by EXIF tag. Credit is in bytes, as names are stored in encodings of every kind."""

    credit: dict[int, bytes] = field(default_factory=dict)
    times: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        """From EXIF, and from PNG's own fields for credit."""
        tags: dict[int, object] = {}
        with suppress(Exception):  # Damaged EXIF raises many types, and leaves the pixels good.
            exif = image.getexif()
            tags |= exif
            tags |= exif.get_ifd(ExifTags.IFD.Exif)
        texts = {tag: x[:_LONGEST] for tag, x in tags.items() if isinstance(x, str) and x.strip()}
        credit: dict[int, bytes] = {}
        for tag, name in _CREDIT.items():
            if tag in texts:
                # Pillow reads the bytes as Latin-1, and would write © back as a question mark.
                credit[tag] = texts[tag].encode("latin-1", "replace")
            elif isinstance(text := image.info.get(name), str):
                credit[tag] = text[:_LONGEST].encode()
        return cls(credit, {tag: texts[tag] for tag in (_Tag.DateTime, *_TIMES) if tag in texts})

    def exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.update(self.credit)
        for tag, time in self.times.items():
            (exif.get_ifd(ExifTags.IFD.Exif) if tag in _TIMES else exif)[tag] = time
        return exif


def description(origin: Origin, digests: Collection[str]) -> str:
    """What a picture says of itself, in the one field that every format has."""
    return f"This image was {origin} with a neural network. ({mark(digests)})"


def recorded_input(path: Path) -> str | None:
    """What the picture at `path` records of its input, or None if Latentia wrote none there."""
    try:
        with Image.open(path, formats=["PNG", "JPEG", "WEBP", "GIF"]) as image:
            if image.format == "GIF":
                software, _, text = image.info.get("comment", b"").decode().partition(":")
            elif image.format == "PNG":
                software, text = image.info.get("Software"), image.info.get("Description")
            else:
                software, text = map(image.getexif().get, (_Tag.Software, _Tag.ImageDescription))
    except Exception:  # Decoders raise many types; each means that it is no picture of ours.
        return None
    # A program that changes a picture puts its own name in Software, but keeps the description.
    return marked_input(str(text)) or "" if software == SOFTWARE else None
