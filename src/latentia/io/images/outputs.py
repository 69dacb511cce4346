"""Naming pictures, at no cost to any file but an earlier result of the same input."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from latentia.core.errors import LatentiaError
from latentia.io.files import (
    is_same_input,
    not_ours,
    protect_inputs,
    require_writable,
    value_digest,
)
from latentia.io.images.formats import SUFFIXES, WRITTEN
from latentia.io.images.metadata import is_mask_or_sheet, recorded_input
from latentia.io.images.sources import Source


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
        self._folder = out.parent if self._single else out
        self._given, self._placed = 0, list[Path]()
        self._reserved: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._passed: dict[tuple[str, str], Path] = {}

    def series(self, names: Sequence[str], digests: Collection[str]) -> list[Path]:
        """A file for each name, for pictures that are all made from the same inputs."""
        stems = [_stem(name) for name in names]
        paths = self._only(len(stems)) or [self.out / f"{stem}{self._suffix}" for stem in stems]
        require_free(paths, self._inputs, [frozenset(digests)] * len(paths))
        return paths

    def each(self, names: Sequence[str], digests: Sequence[str], tag: str = "") -> list[Path]:
        """A file for each input, named after it. Namesakes get -2, -3 and so on.

        So does an input whose name is taken by the earlier result of another.

        Args:
            tag: Ends the names, to tell several results of each input apart.
        """
        ending = re.sub(r"[^\w=.+-]", "_", tag and f"_{tag}") + self._suffix
        paths = self._only(len(names)) or self._places([*map(_stem, names)], digests, ending)
        require_free(paths, self._inputs, [{digest} for digest in digests])
        return paths

    def masks(self, results: Sequence[Path], digests: Sequence[str]) -> list[Path]:
        """`<stem>-mask.png` beside each result. All results must have their names by now."""
        own = [aid_digest(digest, "mask") for digest in digests]
        paths = self._places([f"{path.stem}-mask" for path in results], own, ".png")
        require_free(paths, self._inputs, [{digest} for digest in own])
        return paths

    def sheet(self, digests: Iterable[str]) -> "Pages":
        """`sheet.png`, or `sheet-2.png` and so on if other results have that name or its pages'."""
        own = {aid_digest(digest, "sheet") for digest in digests}
        stem = f"{self.out.stem}-sheet" if self._single else "sheet"
        for number in count(1):
            pages = Pages(self._folder, f"{stem}-{number}" if number > 1 else stem, own)
            recorded = (x for x in map(recorded_input, pages.earlier) if x is not None)
            if not any(map(pages.has, self._placed)) and all(
                is_same_input(x, own) for x in recorded
            ):
                break
        require_free(pages.earlier, self._inputs, [own] * len(pages.earlier))
        return pages

    def _only(self, more: int) -> list[Path]:
        self._given += more
        if self._single and self._given > 1:
            raise LatentiaError(
                f"{self.out} names one file, but there are several pictures. Give a folder."
            )
        return [self.out] * more if self._single else []

    def _places(self, stems: Sequence[str], digests: Sequence[str], ending: str) -> list[Path]:
        self._reserved |= {_folded(stem + ending) for stem in stems}
        paths = [self._place(*each, ending) for each in zip(stems, digests, strict=True)]
        self._placed += paths
        return paths

    def _place(self, stem: str, digest: str, ending: str) -> Path:
        key = _folded(stem + ending)
        if earlier := self._passed.pop((key, digest), None):
            return earlier
        while True:
            number = next(self._numbers[key])
            name = f"{stem}-{number}{ending}" if number > 1 else stem + ending
            if number > 1 and _folded(name) in self._reserved:
                continue
            path = self._folder / name
            recorded = recorded_input(path)
            if recorded in (None, digest):
                return path
            self._passed[key, recorded] = path


class Pages:
    """The files of a sheet whose length is not known yet: `<stem>.png`, `<stem>-page2.png`…

    Attributes:
        earlier: Those that exist already.
    """

    def __init__(self, folder: Path, stem: str, digests: Collection[str]) -> None:
        self._folder, self._stem, self.digests = folder, stem, digests
        self.earlier, self.given = [*filter(self.has, folder.glob("*"))], list[Path]()

    def has(self, path: Path) -> bool:
        pattern = rf"{re.escape(_folded(self._stem))}(-page\d+)?\.png"
        return re.fullmatch(pattern, _folded(path.name)) is not None

    def next(self) -> Path:
        """The first page removes the earlier sheet's others, which would pass for its own."""
        page = len(self.given) + 1
        if page == 1:
            for path in self.earlier:
                if "-page" in path.name[len(self._stem) :]:
                    path.unlink(missing_ok=True)
        self.given.append(self._folder / f"{self._stem}{f'-page{page}' * (page > 1)}.png")
        return self.given[-1]


def aid_digest(digest: str, kind: str) -> str:
    """What a mask or a sheet records of an input, so that it never passes for its result."""
    return value_digest([digest, kind])


def earlier_outputs(sources: Iterable[Source], out: Path) -> set[Source]:
    """Those that a folder holds only because `edit` ran before.

    They are masks and sheets, and the results in `out` where it lies within a folder of inputs.
    """
    folder = out.resolve()
    return {
        source
        for source in sources
        if is_mask_or_sheet(source.path)
        or (
            "/" in source.name
            and source.path.parent.resolve() == folder
            and recorded_input(source.path) is not None
        )
    }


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
