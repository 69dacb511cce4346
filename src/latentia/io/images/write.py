"""Saving pictures."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, PngImagePlugin

from latentia.core.errors import LatentiaError
from latentia.io.files import SOFTWARE, atomic_write
from latentia.io.images.formats import WRITTEN
from latentia.io.images.metadata import Origin, description
from latentia.io.images.outputs import Outputs
from latentia.io.images.read import Photo
from latentia.io.images.sheet import sheet

_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
}


def save_photo(photo: Photo, path: Path, origin: Origin, digests: Collection[str] = ()) -> None:
    """Write a picture in the format of its suffix, with no metadata but the photo's and our own.

    Args:
        digests: Those of the inputs, whose next result may replace this one.
    """
    format, exif = WRITTEN[path.suffix.lower()], photo.metadata.exif()
    options = _OPTIONS[format].copy()
    if format == "PNG":
        options["pnginfo"] = text = PngImagePlugin.PngInfo()
        text.add_text("Software", SOFTWARE)
        text.add_text("Description", description(origin, digests))
    else:
        exif[ExifTags.Base.Software] = SOFTWARE
        exif[ExifTags.Base.ImageDescription] = description(origin, digests)
    # JPEG has no transparency.
    image = (photo.image if format == "JPEG" else photo.transparent()).copy()
    # Pillow would carry over some of what it read, such as a comment.
    image.info = {}
    has_tags = len(exif) or photo.metadata.times
    options |= {"icc_profile": photo.profile, "exif": exif.tobytes() if has_tags else b""}
    with atomic_write(path) as file:
        try:
            image.save(file, format, **options)
        except ValueError as error:
            raise LatentiaError(f"{path} could not be written: {error}. Use PNG.") from error


def save_png(image: Image.Image, path: Path, origin: Origin, profile: bytes | None = None) -> None:
    """`save_photo` for a picture of no one input, such as a sheet."""
    save_photo(Photo(image, profile), path, origin)


def output_paths(names: Sequence[str], folder: Path, inputs: Iterable[Path] = ()) -> list[Path]:
    """`folder/<stem>.png` for each of the pictures that `save_png` is to write."""
    return Outputs(folder, inputs).series(names, ())


def save_sweep(
    frames: Sequence[Image.Image], path: Path, origin: Origin, digests: Collection[str] = ()
) -> None:
    """Write a GIF that runs there and back, or else a strip."""
    if path.suffix.lower() != ".gif":
        save_photo(Photo(sheet([frames])), path, origin, digests)
        return
    # One palette for all frames keeps what does not move from flickering.
    palette = sheet([frames]).quantize()
    first, *rest = (frame.quantize(palette=palette) for frame in (*frames, *frames[-2:0:-1]))
    with atomic_write(path) as file:
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=120,
            loop=0,
            comment=f"{SOFTWARE}: {description(origin, digests)}",
        )
