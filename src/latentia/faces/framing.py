"""Choosing the part of a photo that a model gets to see. Every command asks `Framing`."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
from PIL import Image

from latentia.core.codec import Codec, Decoder
from latentia.core.errors import LatentiaError, Unavailable
from latentia.core.reporter import Reporter
from latentia.io.images.alignment import Frame
from latentia.io.images.batch import first_side
from latentia.io.images.dataset import ImageSet
from latentia.io.images.read import Photo, read_photo
from latentia.io.images.sources import Source

if TYPE_CHECKING:
    from latentia.faces.finder import FaceFinder

# A square this small is a data set's crop: with room around it, a face would be too small to use.
_THUMBNAIL = 128
# How far a crop's face may seem from where it is, in half-sides, as no aligner is exact.
_SLACK = 0.15
_SURVEYED = 16
# Threads that start together must not each download the detector.
_LOADING = Lock()


class NoFace(LatentiaError):
    """The photo shows none."""


class NoDetector(Unavailable):
    """The detector is missing, so no later photo would fare better."""


@cache
def _finder() -> "FaceFinder":
    from latentia.faces.finder import FaceFinder

    try:
        # kornia warns of each attempt at the download. Other threads' warnings must still pass.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to |Could not |Transient ")
            return FaceFinder()
    except (OSError, RuntimeError) as error:
        raise NoDetector(
            "The face detector's weights (yunet_final.pth, 0.4 MB) could not be downloaded. "
            "Connect once, or pass --aligned for faces that are already cropped."
        ) from error


class FacePicker:
    """Finds a photo's faces and picks among them.

    Args:
        face: "largest", "all", or a number that counts from 1 at the left.
    """

    def __init__(self, face: str | int, reporter: Reporter) -> None:
        face = str(face)
        if face not in ("largest", "all") and not (face.isdecimal() and int(face) > 0):
            raise LatentiaError(f"--face is {face!r}; use largest, all, or a number from 1.")
        self.face, self.reporter = face, reporter

    def find(self, photo: Photo) -> list[Frame]:
        """Every face, from left to right."""
        with _LOADING:
            finder = _finder()
        return finder(photo.image)

    def __call__(self, photo: Photo, source: Source) -> list[Frame]:
        frames = self.find(photo)
        return [frames[index] for index in self.choose(frames, source)]

    def choose(self, frames: list[Frame], source: Source) -> list[int]:
        if not frames:
            raise NoFace(
                f"No face was found in {source}. If it is already cropped, pass --aligned."
            )
        if self.face == "all":
            return list(range(len(frames)))
        if self.face == "largest":
            index = max(range(len(frames)), key=lambda index: frames[index].side)
            if len(frames) > 1:
                self.reporter.note(
                    f"{source} has {len(frames)} faces; took the largest, number {index + 1} "
                    "from the left. Choose with --face."
                )
            return [index]
        if int(self.face) > len(frames):
            raise LatentiaError(f"{source} has no face {self.face}; it has {len(frames)}.")
        return [int(self.face) - 1]


@dataclass(frozen=True)
class Framing:
    """A face model sees each face aligned, and any other model sees the central part.

    A picture that is an aligned face already is seen whole, as aligning it again only adds error.

    Attributes:
        size, aspect: The crops' width, and their height over it.
        for_faces: What the model says of itself.
        aligned: What the user says: True takes the central part, and False aligns every picture.
    """

    size: int
    aspect: float = 1.0
    for_faces: bool = False
    aligned: bool | None = None

    @classmethod
    def of(cls, model: Decoder, aligned: bool | None = None, size: int | None = None) -> Self:
        size = size or (model.input_size if isinstance(model, Codec) else model.size)
        return cls(size, model.aspect, model.config.card.faces, aligned)

    @property
    def aligns(self) -> bool:
        # An aligned face is square, so a model of other pictures is not for faces.
        return self.aspect == 1 and (self.for_faces if self.aligned is None else not self.aligned)

    def may_be_crop(self, photo: Photo) -> bool:
        return self.aligned is None and photo.image.width == photo.image.height

    def is_central(self, photo: Photo) -> bool:
        """Whether that is settled without looking for a face."""
        return not self.aligns or (self.may_be_crop(photo) and photo.image.width <= _THUMBNAIL)


class Cropper:
    """Cuts out what a model sees of each of `sources`. Several threads may use it at once.

    Attributes:
        found: The frames of each source that was searched. None stands for the whole picture.
    """

    def __init__(
        self,
        framing: Framing,
        sources: Sequence[Source],
        reporter: Reporter,
        face: str | int = "largest",
    ) -> None:
        self.framing, self.pick = framing, FacePicker(face, reporter)
        self.found: dict[Source, list[Frame | None]] = {}
        self._lock = Lock()
        unsure = framing.aligns and framing.aligned is None and face == "largest"
        self._all_crops = unsure and len(sources) > _SURVEYED and self._survey(sources)
        if self._all_crops:
            reporter.note("The square pictures are aligned faces already, so they are taken whole.")

    def __call__(self, photo: Photo, source: Source) -> list[Image.Image]:
        framing = self.framing
        whole = framing.is_central(photo) or (self._all_crops and framing.may_be_crop(photo))
        with self._lock:
            if not whole and source not in self.found:
                self.found[source] = self._search(photo, source)
        return [
            photo.aligned(frame, framing.size)
            if frame
            else photo.central(framing.size, framing.aspect)
            for frame in ([None] if whole else self.found[source])
        ]

    @property
    def has_aligned(self) -> bool:
        return any(map(any, self.found.values()))

    def _search(self, photo: Photo, source: Source) -> list[Frame | None]:
        may_be_crop = self.framing.may_be_crop(photo)
        try:
            frames = self.pick(photo, source)
        except NoFace:
            # The model's own pictures have this size, and not all of them pass for faces.
            if may_be_crop and photo.image.width == self.framing.size:
                return [None]
            raise
        return [None if may_be_crop and _fills(frame, photo) else frame for frame in frames]

    def _survey(self, sources: Sequence[Source]) -> bool:
        """Whether a sample shows a set of crops, which is then spared the search and its misses."""
        votes = []
        for index in np.linspace(0, len(sources) - 1, _SURVEYED, dtype=int):
            photo = None
            # A bad file is reported when its turn comes.
            with suppress(LatentiaError):
                photo = read_photo(sources[index])
            if photo and self.framing.may_be_crop(photo) and not self.framing.is_central(photo):
                votes.append(any(_fills(frame, photo) for frame in self.pick.find(photo)))
        return sum(votes) > max(len(votes) / 2, 2)


def _fills(frame: Frame, photo: Photo) -> bool:
    half = photo.image.width / 2
    gaps = np.hypot(*(frame.centre - half)), np.hypot(*(frame.across - (half, 0)))
    return max(gaps) <= _SLACK * half


def read_framed(
    sources: Sequence[Source], framing: Framing, reporter: Reporter
) -> tuple[ImageSet, bool]:
    """One crop of each source, and whether any of them had to be aligned."""
    crops = Cropper(framing, sources, reporter)
    # There is no --face to choose with, so nothing is said of a photo's other faces.
    crops.pick.reporter = Reporter()
    images = ImageSet(
        reporter.track(sources, "Reading", len(sources)),
        framing.size,
        reporter.fail,
        aspect=framing.aspect,
        crop=lambda photo, source: crops(photo, source)[0],
    )
    return images, crops.has_aligned


Model = TypeVar("Model", bound=Decoder)


def suited(model: Model, sources: Sequence[Source], size: int | None = None) -> Model:
    """`at_size`. By default, a first stage with no prior or directions enlarges no pictures."""
    if model.any_size and not (size or model.can_sample or model.directions):
        size = first_side(sources, model.size)
    return model.at_size(size) if size else model
