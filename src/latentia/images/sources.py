"""Finding the images in files, folders and zips."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from latentia.errors import LatentiaError
from latentia.images.formats import SUFFIXES, is_image


@dataclass(frozen=True)
class Source:
    """One image file.

    Attributes:
        name: Its path within the folder or zip that was given, with forward slashes.
        path: The file on disk: the image itself, or the zip that holds it.
    """

    name: str
    path: Path
    archive: zipfile.ZipFile | None = None

    def open(self) -> IO[bytes]:
        return self.archive.open(self.name) if self.archive else self.path.open("rb")

    def __str__(self) -> str:
        return f"{self.name} in {self.path}" if self.archive else str(self.path)


def _raise(error: LatentiaError) -> None:
    raise error


def find_images(
    inputs: Iterable[Path], on_failure: Callable[[LatentiaError], None] = _raise
) -> list[Source]:
    """Every image under `inputs`, once each, in a fixed order.

    A file named outright is always listed, so that reading it reports what is wrong with it.

    Args:
        on_failure: Gets the error of a bad zip or an empty folder, unless nothing else is found.
    """
    found: dict[tuple[Path, str], Source] = {}
    errors = []
    for path in inputs:
        try:
            for source in _sources(path):
                place = source.path.parent.resolve() / source.path.name
                found.setdefault((place, source.name if source.archive else ""), source)
        except LatentiaError as error:
            errors.append(error)
    for failure in errors:
        (on_failure if found else _raise)(failure)
    return list(found.values())


def _sources(path: Path) -> list[Source]:
    if path.is_dir():
        return _pictures(_walk(path), path)
    if path.suffix.lower() == ".zip":
        return _pictures(_unzip(path), path)
    return [Source(path.name, path)]


def _walk(folder: Path) -> Iterator[Source]:
    for path in folder.rglob("*"):
        if path.is_file():
            yield Source(path.relative_to(folder).as_posix(), path)


def _unzip(path: Path) -> list[Source]:
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise LatentiaError(f"{path} could not be opened: {error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise LatentiaError(f"{path} is not a whole zip file. Copy or make it again.") from error
    return [Source(e.filename, path, archive) for e in archive.infolist() if not e.is_dir()]


def _pictures(sources: Iterable[Source], container: Path) -> list[Source]:
    kept = sorted(filter(_is_picture, sources), key=lambda source: source.name)
    if not kept:
        raise LatentiaError(f"{container} holds no images. Give a folder or zip of pictures.")
    return kept


def _is_picture(source: Source) -> bool:
    name = PurePosixPath(source.name)
    if any(part.startswith(".") and part != ".." or part == "__MACOSX" for part in name.parts):
        return False
    return name.suffix.lower() in SUFFIXES or is_image(source.open)
