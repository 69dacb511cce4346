"""Naming pictures, at no cost to any file but an earlier result of the same input."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from latentia.core.errors import LatentiaError
from latentia.io.files import is_same_input, not_ours, protect_inputs, require_writable
from latentia.io.images.formats import SUFFIXES, WRITTEN
from latentia.io.images.metadata import recorded_input


class Outputs:
    """The files for one command's pictures. They are checked before any work.

    Args:
        out: Their folder or, if it ends as a picture's name does, the only one's file.
        inputs: Files that are being read.
        format: A folder's: png, jpg or webp.
    """

    def __init__(self, out: Path, inputs: Iterable[Path] = (), format: str | None = None) -> None:
        self.out, self._inputs = out, set(inputs)
        self._single = out.suffix.lower() in SUFFIXES and not out.is_dir()
        self._suffix = out.suffix.lower() if self._single else f".{format or 'png'}".lower()
        if self._single and self._suffix not in WRITTEN:
            raise LatentiaError(f"{out} cannot be written. End its name in .png, .jpg or .webp.")
        if format and f".{format.lower()}" not in WRITTEN:
            raise LatentiaError(f"--format is {format!r}; use png, jpg or webp.")
        if format and WRITTEN[f".{format.lower()}"] != WRITTEN[self._suffix]:
            raise LatentiaError(f"{out} is not named as a {format} file is. Leave --format out.")
        require_writable(out if self._single else out / f"image{self._suffix}")
        self._given = 0
        self._reserved: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._passed: dict[tuple[str, str], Path] = {}

    def series(self, names: Sequence[str], digests: Collection[str]) -> list[Path]:
        """A file for each name, for pictures that are all made from the same inputs."""
        stems = [_stem(name) for name in names]
        paths = self._only(len(stems)) or [self.out / f"{stem}{self._suffix}" for stem in stems]
        require_free(paths, self._inputs, [frozenset(digests)] * len(paths))
        return paths

    def each(self, names: Sequence[str], digests: Sequence[str]) -> list[Path]:
        """A file for each input, named after it. Namesakes get -2, -3 and so on.

        So does an input whose name is taken by the earlier result of another.
        """
        stems = [_stem(name) for name in names]
        self._reserved |= set(map(_folded, stems))
        paths = self._only(len(stems)) or list(map(self._place, stems, digests))
        require_free(paths, self._inputs, [{digest} for digest in digests])
        return paths

    def _only(self, more: int) -> list[Path]:
        self._given += more
        if self._single and self._given > 1:
            raise LatentiaError(
                f"{self.out} names one file, but there are several pictures. Give a folder."
            )
        return [self.out] * more if self._single else []

    def _place(self, stem: str, digest: str) -> Path:
        key = _folded(stem)
        if earlier := self._passed.pop((key, digest), None):
            return earlier
        while True:
            number = next(self._numbers[key])
            unique = f"{stem}-{number}" if number > 1 else stem
            if number > 1 and _folded(unique) in self._reserved:
                continue
            path = self.out / f"{unique}{self._suffix}"
            recorded = recorded_input(path)
            if recorded in (None, digest):
                return path
            self._passed[key, recorded] = path


def require_free(
    paths: Sequence[Path], inputs: Iterable[Path], digests: Iterable[Collection[str]]
) -> None:
    """Refuse paths that are inputs, or hold anything but a result of their own `digests`."""
    protect_inputs(paths, inputs)
    for path, own in zip(paths, digests, strict=True):
        if path.exists() and not is_same_input(recorded_input(path), own):
            raise not_ours(path, "from this input" if own else "for this command")


def check_sweep_target(path: Path, inputs: Iterable[Path], digests: Collection[str]) -> None:
    if path.suffix.lower() not in (".png", ".gif"):
        raise LatentiaError(f"End {path} in .png for a strip, or in .gif for an animation.")
    require_writable(path)
    require_free([path], inputs, [digests])


def _stem(name: str) -> str:
    """The last part of a name, without its suffix or anything that could leave the folder."""
    last = re.split(r"[/\\]", name)[-1].replace("\0", "_").replace(":", "_")
    return PureWindowsPath(last).stem or "image"


def _folded(stem: str) -> str:
    """Names that differ only in case or accent encoding are one file on many disks."""
    return unicodedata.normalize("NFC", stem).casefold()
