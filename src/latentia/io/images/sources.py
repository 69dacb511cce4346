"""Finding the images in files, folders, zips and tar shards."""

import io
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.core.limits import ARCHIVED_PICTURE_BYTES, open_zip
from latentia.io.images.formats import SUFFIXES, is_image
from latentia.io.images.tensors import to_levels


@dataclass(frozen=True, slots=True)
class TarEntry:
    """Where a file lies in a tar. Many shards could not all be kept open."""

    start: int
    length: int

    def open(self, path: Path) -> IO[bytes]:
        with path.open("rb") as file:
            file.seek(self.start)
            return io.BytesIO(file.read(self.length))


@dataclass(frozen=True, slots=True)
class Source:
    """One image file.

    Attributes:
        name: Its path within the folder or archive that was given, with forward slashes.
        path: The file on disk: the image itself, or the archive that holds it.
        image: The picture itself, if it was given in memory and has no file.
    """

    name: str
    path: Path
    archive: zipfile.ZipFile | TarEntry | None = None
    image: Image.Image | None = field(default=None, compare=False)

    def open(self) -> IO[bytes]:
        archive = self.archive
        if archive is None:
            return self.path.open("rb")
        length = (
            archive.length
            if isinstance(archive, TarEntry)
            else archive.getinfo(self.name).file_size
        )
        if length > ARCHIVED_PICTURE_BYTES:
            raise LatentiaError(
                f"{self} has over {ARCHIVED_PICTURE_BYTES >> 20} MiB. Unpack it, or shrink it."
            )
        return archive.open(self.path) if isinstance(archive, TarEntry) else archive.open(self.name)

    def __str__(self) -> str:
        return f"{self.name} in {self.path}" if self.archive else str(self.path)


Picture = str | PathLike[str] | Image.Image | NDArray[Any] | Tensor | Source
# A path may be a folder or an archive, and an array may be a batch.
Pictures = Picture | Iterable[Picture]


def _raise(error: LatentiaError) -> None:
    raise error


def find_images(
    inputs: Pictures, on_failure: Callable[[LatentiaError], None] = _raise
) -> list[Source]:
    """Every image under `inputs`, once each, in a fixed order.

    A file named outright is always listed, so that reading it reports what is wrong with it.

    Args:
        on_failure: Gets the error of a bad zip or an empty folder, unless nothing else is found.
    """
    found: dict[tuple[Path, str, str], Source] = {}
    resolved = cache(Path.resolve)
    errors = []
    for index, given in enumerate(_each(inputs)):
        if isinstance(given, Image.Image):
            given = Source(f"image{index}", Path(f"image{index}"), image=given)
        try:
            for source in [given] if isinstance(given, Source) else _sources(given):
                within = source.name if source.archive else ""
                found.setdefault((resolved(source.path.parent), source.path.name, within), source)
        except LatentiaError as error:
            errors.append(error)
    for failure in errors:
        (on_failure if found else _raise)(failure)
    return list(found.values())


def _each(inputs: Pictures) -> Iterator[Path | Image.Image | Source]:
    if isinstance(inputs, str | PathLike):
        yield Path(inputs)
    elif isinstance(inputs, Image.Image | Source):
        yield inputs
    elif isinstance(inputs, Tensor) and inputs.is_floating_point():
        if not (inputs < 0).any():
            raise LatentiaError(
                "A tensor without negative values may be in [0, 1] or in [-1, 1]. Give it as uint8."
            )
        yield from _each(to_levels(inputs))
    elif isinstance(inputs, np.ndarray | Tensor) and inputs.ndim < 4:
        yield _from_array(inputs)
    else:
        for part in inputs:
            yield from _each(part)


def _from_array(pixels: NDArray[Any] | Tensor) -> Image.Image:
    """Each library's usual layout and range; any other would be a guess."""
    if isinstance(pixels, Tensor):
        if pixels.ndim == 3 and len(pixels) == 3 and pixels.dtype == torch.uint8:
            return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())
    elif pixels.ndim > 1 and pixels.size and pixels.shape[2:] in ((), (3,), (4,)):
        if pixels.dtype == np.uint8:
            return Image.fromarray(pixels)
        if pixels.dtype.kind == "f" and 0 <= pixels.min() <= pixels.max() <= 1:
            return Image.fromarray((pixels * 255).round().astype(np.uint8))
    raise LatentiaError(
        f"An array of {pixels.dtype} and shape {tuple(pixels.shape)} is not a picture. Give "
        "NumPy's (H, W, 3) in uint8 or in [0, 1], or a tensor (3, H, W) in uint8 or [-1, 1]."
    )


def _sources(path: Path) -> list[Source]:
    if path.is_dir():
        files = [Source(x.relative_to(path).as_posix(), x) for x in path.rglob("*") if x.is_file()]
        shards = sorted(x.path for x in files if x.path.suffix.lower() == ".tar" and _is_shown(x))
        # Beside loose pictures, a tar is more likely their copy than a shard.
        if shards and not any(map(_is_picture, files)):
            return [source for shard in shards for source in _sources(shard)]
        return _pictures(files, path)
    if unpack := {".zip": _unzip, ".tar": _untar}.get(path.suffix.lower()):
        try:
            return _pictures(unpack(path), path)
        except OSError as error:
            raise LatentiaError(f"{path} could not be opened: {error.strerror}.") from error
    if path.name.lower().endswith((".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".tar.zst")):
        raise LatentiaError(f"{path} is compressed as a whole. Decompress it to a plain .tar.")
    return [Source(path.name, path)]


def _unzip(path: Path) -> list[Source]:
    try:
        archive = open_zip(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise LatentiaError(f"{path} is not a whole zip file. Copy or make it again.") from error
    return [Source(e.filename, path, archive) for e in archive.infolist() if not e.is_dir()]


def _untar(path: Path) -> list[Source]:
    try:
        with tarfile.open(path, "r:") as archive:
            files = (entry for entry in archive if entry.isreg() and not entry.issparse())
            sources = [Source(x.name, path, TarEntry(x.offset_data, x.size)) for x in files]
            # Cut off between two entries, a tar lacks only the zeros that end it.
            if archive.offset + tarfile.BLOCKSIZE > path.stat().st_size:
                raise tarfile.ReadError
            return sources
    except tarfile.TarError as error:
        raise LatentiaError(f"{path} is not a whole, plain tar. Copy or make it again.") from error


def _pictures(sources: Iterable[Source], container: Path) -> list[Source]:
    kept = sorted(filter(_is_picture, sources), key=lambda source: source.name)
    if not kept:
        raise LatentiaError(f"{container} holds no images. Give a folder or zip of pictures.")
    return kept


def _is_shown(source: Source) -> bool:
    parts = PurePosixPath(source.name).parts
    return not any(part.startswith(".") and part != ".." or part == "__MACOSX" for part in parts)


def _is_picture(source: Source) -> bool:
    suffix = PurePosixPath(source.name).suffix.lower()
    return _is_shown(source) and (suffix in SUFFIXES or is_image(source.open))
