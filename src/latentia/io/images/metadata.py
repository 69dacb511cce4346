"""A result's metadata: what it keeps of its photo's, and how it came about.

What is kept is listed, as a location can hide in much else, such as maker notes and keywords.
"""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from PIL import ExifTags, Image, PngImagePlugin, TiffTags

from latentia.io.files import SOFTWARE, mark, marked_input
from latentia.io.images.tags import Tags, decoded
from latentia.io.images.xmp import write_xmp

Origin = Literal["edited", "generated", "cropped", "mask", "sheet"]
_AIDS = {
    "mask": "This mask shows where a neural network edited an image.",
    "sheet": "This contact sheet shows images that were edited with a neural network.",
}
# IPTC's terms, which sites and editors read.
_SOURCE_TYPES = {
    "edited": "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia",
    "generated": "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia",
}
_OUR_DESCRIPTION = re.compile(rf"This [\w ]+\. \({SOFTWARE} input: [\w ]*\)".encode())
_Tag = ExifTags.Base


class _Names(NamedTuple):
    xmp: str
    iptc: int
    png: str


_TEXTS: dict[int, _Names] = {
    _Tag.Artist: _Names("dc:creator", 80, "Author"),
    _Tag.Copyright: _Names("dc:rights", 116, "Copyright"),
    _Tag.ImageDescription: _Names("dc:description", 120, "Description"),
}
_TIMES = (
    _Tag.DateTimeOriginal,
    _Tag.OffsetTimeOriginal,
    _Tag.SubsecTimeOriginal,
    _Tag.DateTimeDigitized,
    _Tag.OffsetTimeDigitized,
    _Tag.SubsecTimeDigitized,
)
# A JPEG's EXIF and XMP have to fit into 64 KiB each.
_LONGEST = 3000
_ASCII = b"ASCII\0\0\0"
# Pillow would give the comment another type than the standard does, and viewers would skip it.
TiffTags.TAGS_V2_GROUPS[ExifTags.IFD.Exif].setdefault(
    _Tag.UserComment, TiffTags.TagInfo(_Tag.UserComment, "UserComment", TiffTags.UNDEFINED, 1)
)


@dataclass(frozen=True)
class Provenance:
    """What made a result.

    Attributes:
        model: The names of its files, without folders.
        edits: As in `smile=2 age=-1`.
    """

    model: str = ""
    fingerprint: str = ""
    edits: str = ""


@dataclass(frozen=True)
class Metadata:
    """What results keep of a photo.

    Attributes:
        texts: Artist, copyright and caption by EXIF tag. They are bytes, as EXIF's own come in
            encodings of every kind.
        times: By EXIF tag.
        resolution: Pixels to an inch.
    """

    texts: dict[int, bytes] = field(default_factory=dict)
    times: dict[int, str] = field(default_factory=dict)
    resolution: tuple[float, float] | None = None

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        tags = Tags(image)
        texts = {tag: text for tag in _TEXTS if (text := _text(tags, tag))}
        times: dict[int, object] = {tag: tags.exif.get(tag) for tag in (_Tag.DateTime, *_TIMES)}
        kept = {tag: x[:64] for tag, x in times.items() if isinstance(x, str) and x.strip()}
        return cls(texts, kept, tags.resolution())

    def options(
        self, format: str, origin: Origin, digests: Collection[str], provenance: Provenance
    ) -> dict[str, Any]:
        """The arguments with which Pillow saves this, and how the result came about."""
        statement, exif = description(origin, digests), self._exif()
        texts = {_TEXTS[tag]: decoded(text).replace("\0", " ") for tag, text in self.texts.items()}
        xmp = write_xmp(
            {names.xmp: text for names, text in texts.items()}
            | {
                "Iptc4xmpExt:DigitalSourceType": _SOURCE_TYPES.get(origin, ""),
                "latentia:Model": provenance.model,
                "latentia:Fingerprint": provenance.fingerprint,
                "latentia:Edits": provenance.edits[:_LONGEST],
            }
        )
        options: dict[str, Any] = {"dpi": self.resolution} if self.resolution else {}
        # Every viewer shows the description, so the statement is there too if no caption is.
        if format == "PNG":
            options["pnginfo"] = chunks = PngImagePlugin.PngInfo()
            ours = {"Software": SOFTWARE, "Comment": statement, "Description": statement}
            for name, text in (ours | {names.png: x for names, x in texts.items()}).items():
                chunks.add_text(name, text)
            chunks.add_itxt("XML:com.adobe.xmp", xmp)
            return options | {"exif": exif.tobytes() if self != Metadata() else b""}
        exif[_Tag.Software] = SOFTWARE
        exif.setdefault(_Tag.ImageDescription, statement)
        exif.get_ifd(ExifTags.IFD.Exif)[_Tag.UserComment] = _ASCII + statement.encode()
        return options | {"exif": exif.tobytes(), "xmp": xmp}

    def _exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.update(self.texts)
        for tag, time in self.times.items():
            (exif.get_ifd(ExifTags.IFD.Exif) if tag in _TIMES else exif)[tag] = time
        if self.resolution:
            exif[_Tag.XResolution], exif[_Tag.YResolution] = self.resolution
            exif[_Tag.ResolutionUnit] = 2
        return exif


def _text(tags: Tags, tag: int) -> bytes:
    """EXIF comes late, as editors leave a camera's text in it, or spoil what is not ASCII."""
    names, windows = _TEXTS[tag], tags.exif.get(_Tag.XPAuthor) if tag == _Tag.Artist else None
    for text, encoding in (
        (tags.xmp.get(names.xmp), "utf-8"),
        (tags.iptc.get(names.iptc), "utf-8"),
        (tags.info.get(names.png), "utf-8"),
        (windows.decode("utf-16-le", "ignore") if isinstance(windows, bytes) else None, "utf-8"),
        (tags.exif.get(tag), "latin-1"),
    ):
        raw = text.encode(encoding, "replace") if isinstance(text, str) else b""
        if raw := _OUR_DESCRIPTION.sub(b"", raw[: 5 * _LONGEST]).strip(b"\0 \t\r\n"):
            return raw if len(raw) <= _LONGEST else decoded(raw)[:_LONGEST].encode()
    return b""


def description(origin: Origin, digests: Collection[str]) -> str:
    """What a picture says of itself."""
    statement = _AIDS.get(origin, f"This image was {origin} with a neural network.")
    return f"{statement} ({mark(digests)})"


def recorded_input(path: Path) -> str | None:
    """What the picture at `path` records of its input, or None if Latentia wrote none there."""
    text = _recorded_description(path)
    return None if text is None else marked_input(text) or ""


def is_mask_or_sheet(path: Path) -> bool:
    return path.suffix == ".png" and (_recorded_description(path) or "").startswith(
        tuple(_AIDS.values())
    )


def _recorded_description(path: Path) -> str | None:
    """From the comment or, as earlier versions wrote it, from the description."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=["PNG", "JPEG", "WEBP", "GIF"]) as image,
        ):
            if image.format == "GIF":
                software, _, text = image.info.get("comment", b"").decode().partition(":")
                texts = [text]
            elif image.format == "PNG":
                software, *texts = map(image.info.get, ("Software", "Comment", "Description"))
            else:
                exif = image.getexif()
                comment = exif.get_ifd(ExifTags.IFD.Exif).get(_Tag.UserComment)
                software, texts = (
                    exif.get(_Tag.Software),
                    [comment, exif.get(_Tag.ImageDescription)],
                )
    except Exception:  # Decoders raise many types; each means that it is no picture of ours.
        return None
    # A program that changes a picture puts its own name in Software, but keeps the rest.
    marked = (text for text in map(str, texts) if marked_input(text) is not None)
    return next(marked, "") if software == SOFTWARE else None
