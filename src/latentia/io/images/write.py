"""Saving pictures."""

import io
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from latentia.core.errors import LatentiaError
from latentia.io.files import SOFTWARE, atomic_write
from latentia.io.images.formats import WRITTEN
from latentia.io.images.metadata import Origin, Provenance, description
from latentia.io.images.outputs import Outputs
from latentia.io.images.read import Photo
from latentia.io.images.sheet import sheet

_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
}


def save_photo(
    photo: Photo,
    path: Path,
    origin: Origin,
    digests: Collection[str] = (),
    provenance: Provenance | None = None,
) -> None:
    """Write a picture in the format of its suffix, with no metadata but the photo's and our own.

    Args:
        digests: Those of the inputs, whose next result may replace this one.
    """
    write_bytes(path, compressed(photo, path, origin, digests, provenance))


def compressed(
    photo: Photo,
    path: Path,
    origin: Origin,
    digests: Collection[str] = (),
    provenance: Provenance | None = None,
) -> bytes:
    """What `save_photo` writes. This is its slow part, which any thread may do."""
    format, file = WRITTEN[path.suffix.lower()], io.BytesIO()
    options = photo.metadata.options(format, origin, digests, provenance or Provenance())
    # JPEG has no transparency.
    image = (photo.image if format == "JPEG" else photo.transparent()).copy()
    # Pillow would carry over some of what it read, such as a comment.
    image.info = {}
    try:
        image.save(file, format, icc_profile=photo.profile, **options, **_OPTIONS[format])
    except (ValueError, OSError) as error:
        raise LatentiaError(f"{path} could not be written: {error}. Use PNG.") from error
    return file.getvalue()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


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
