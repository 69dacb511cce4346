"""Choosing the part of a photo that a model gets to see."""

import warnings
from functools import cached_property
from typing import TYPE_CHECKING

from latentia.core import Codec
from latentia.errors import LatentiaError
from latentia.images.alignment import Frame
from latentia.images.read import Photo
from latentia.images.sources import Source
from latentia.workflows.report import Reporter

if TYPE_CHECKING:
    from latentia.images.faces import FaceFinder


class NoFace(LatentiaError):
    """The photo shows none."""


class NoDetector(LatentiaError):
    """The detector is missing, so no later photo would fare better."""


def is_cropped(model: Codec, photo: Photo, aligned: bool | None = None) -> bool:
    """Unless `aligned` says, a face model aligns every picture but those of its input size."""
    presumed = not model.config.card.faces or photo.image.size == (model.input_size,) * 2
    return model.aspect != 1 or (presumed if aligned is None else aligned)


class FacePicker:
    """Finds a photo's faces and picks among them.

    Args:
        face: "largest", "all", or a number that counts from 1 at the left.
    """

    def __init__(self, face: str, reporter: Reporter) -> None:
        if face not in ("largest", "all") and not (face.isdecimal() and int(face) > 0):
            raise LatentiaError(f"--face is {face!r}; use largest, all, or a number from 1.")
        self.face, self.reporter = face, reporter

    @cached_property
    def _finder(self) -> "FaceFinder":
        from latentia.images.faces import FaceFinder

        try:
            # kornia warns of each attempt at the download.
            with warnings.catch_warnings(action="ignore"):
                return FaceFinder()
        except (OSError, RuntimeError) as error:
            raise NoDetector(
                "The face detector's weights (yunet_final.pth, 0.4 MB) could not be downloaded. "
                "Connect once, or pass --aligned for faces that are already cropped."
            ) from error

    def find(self, photo: Photo) -> list[Frame]:
        """Every face, from left to right."""
        return self._finder(photo.image)

    def __call__(self, photo: Photo, source: Source) -> list[Frame]:
        frames = self.find(photo)
        if not frames:
            raise NoFace(
                f"No face was found in {source}. If it is already cropped, pass --aligned."
            )
        if self.face == "all":
            return frames
        if self.face == "largest":
            index = max(range(len(frames)), key=lambda index: frames[index].side)
            if len(frames) > 1:
                self.reporter.note(
                    f"{source} has {len(frames)} faces; took the largest, number {index + 1} "
                    "from the left. Choose with --face."
                )
            return [frames[index]]
        if int(self.face) > len(frames):
            raise LatentiaError(f"{source} has no face {self.face}; it has {len(frames)}.")
        return [frames[int(self.face) - 1]]
