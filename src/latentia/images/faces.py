"""Finding faces with YuNet (Yu and colleagues), through kornia."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from kornia.contrib import FaceDetector
from PIL import Image, ImageOps

from latentia.images.alignment import Frame, Points, crop

# YuNet sees faces of about 10 to 300 px, so a photo is searched at several sizes.
_SEARCH_SIDES = (256, 768, 2048)
_CLOSE_UP = 192
_EYES_AND_MOUTH = ((-0.2, -0.05), (0.2, -0.05), (0.0, 0.4))
# In a close-up nearly every real face scores above 0.999, and up to 0.99997 when upside down.
_PLAUSIBLE, _CERTAIN, _UPRIGHT = 0.5, 0.98, 0.99997
# FFHQ was aligned with other landmarks. On 150 of its faces, YuNet's square is in the median this
# much larger than the true one, and this many half-sides higher.
_TOO_LARGE, _TOO_HIGH = 1.06, 0.04
_MOST_CANDIDATES = 100


@dataclass(frozen=True)
class _Sighting:
    frame: Frame
    score: float


class FaceFinder:
    """Proposes faces in the whole photo, then confirms each in an upright close-up.

    YuNet's landmarks lean towards an upright face. Looking again at the aligned crop, a few
    times, removes that lean and rejects false faces.
    """

    def __init__(self) -> None:
        self._detector = FaceDetector(confidence_threshold=_PLAUSIBLE).eval()

    def __call__(self, image: Image.Image) -> list[Frame]:
        """FFHQ's square for each face, from left to right."""
        faces: list[Frame] = []
        for turns in ((0,), (45, -45, 90, -90, 180)):
            proposals = [found for turn in turns for found in self._propose(image, turn)]
            proposals.sort(key=lambda found: -found.score)
            for proposal in proposals[:_MOST_CANDIDATES]:
                if _is_new(proposal.frame, faces):
                    frame = self._confirm(image, proposal.frame)
                    if frame and _is_new(frame, faces):
                        faces.append(frame)
            if faces:
                break
        return sorted(faces, key=lambda frame: frame.centre[0])

    def _propose(self, image: Image.Image, degrees: int) -> Iterator[_Sighting]:
        longest = max(image.size)
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        for side in sorted({min(side, max(longest, _SEARCH_SIDES[0])) for side in _SEARCH_SIDES}):
            size = [max(round(n * side / longest), 1) for n in image.size]
            view = image.resize((size[0], size[1]), Image.Resampling.BILINEAR, reducing_gap=2)
            # The border gives a tightly cropped face some context, and YuNet its 63 px.
            view = ImageOps.expand(view.rotate(degrees, Image.Resampling.BILINEAR, expand=True), 32)
            for landmarks, score in self._detect(view):
                upright = (landmarks - np.divide(view.size, 2)) @ np.array(
                    [[cos, sin], [-sin, cos]]
                )
                points = (upright / size + 0.5) * image.size
                yield _Sighting(Frame.around(points), score)

    def _confirm(self, image: Image.Image, frame: Frame) -> Frame | None:
        found = self._refine(image, frame)
        if found.score < _UPRIGHT:
            inverted = self._refine(image, Frame(found.frame.centre, -found.frame.across))
            if inverted.score >= _CERTAIN and 1 - inverted.score < (1 - found.score) / 10:
                found = inverted
        return found.frame if found.score >= _CERTAIN else None

    def _refine(self, image: Image.Image, frame: Frame) -> _Sighting:
        for _ in range(4):
            # Past the photo's edge a close-up is mirrored, and symmetry can pass for a face.
            features = frame.to_photo(_EYES_AND_MOUTH)
            if not ((features >= 0) & (features < image.size)).all():
                return _Sighting(frame, 0.0)
            view = crop(image, frame, _CLOSE_UP)
            plain, mirrored = self._central(view), self._central(ImageOps.mirror(view))
            if not plain or not mirrored:
                return _Sighting(frame, 0.0)
            # Averaging with the mirror image cancels the detector's own left-right bias.
            landmarks = (plain[0] + mirrored[0][[1, 0, 3, 2]] * (-1, 1)) / 2
            seen = Frame.around(frame.to_photo(landmarks))
            frame = Frame(seen.to_photo([0, _TOO_HIGH / _TOO_LARGE]), seen.across / _TOO_LARGE)
            score = (plain[1] + mirrored[1]) / 2
        return _Sighting(frame, score)

    def _central(self, view: Image.Image) -> tuple[Points, float] | None:
        """The best face near a close-up's middle, in coordinates from -1 to 1."""
        for landmarks, score in self._detect(view):
            points = landmarks / _CLOSE_UP * 2 - 1
            if np.hypot(*points.mean(0)) < 0.4:
                return points, score
        return None

    @torch.no_grad()
    def _detect(self, view: Image.Image) -> list[tuple[Points, float]]:
        """Eyes and mouth corners with a score, best first. kornia takes RGB from 0 to 255."""
        pixels = torch.from_numpy(np.array(view)).permute(2, 0, 1)[None].float()
        rows = self._detector(pixels)[0].double().numpy()
        return [(row[4:14].reshape(5, 2)[[0, 1, 3, 4]], float(row[14])) for row in rows]


def _is_new(frame: Frame, faces: list[Frame]) -> bool:
    return all(np.hypot(*(frame.centre - face.centre)) > 0.2 * face.side for face in faces)
