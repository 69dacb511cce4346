"""Finding faces with YuNet (Yu and colleagues), through kornia, and framing them as FFHQ did."""

from collections.abc import Iterator

import numpy as np
import torch
from kornia.contrib import FaceDetector
from PIL import Image, ImageOps

from latentia.faces.networks import FaceParser
from latentia.faces.parsing import parse, view
from latentia.io.images.alignment import Frame, Points, crop

# YuNet sees faces of about 10 to 300 px, so a photo is searched at several sizes.
_SEARCH_SIDES = (256, 768, 2048)
# It sees them up to about 45° from upright. Where some are, only the larger others are looked for.
_TURNS, _TURNED_SIDES = (90, -90, 180), (448,)
_CLOSE_UP = 160
_EYES_AND_MOUTH = ((-0.2, -0.05), (0.2, -0.05), (0.0, 0.4))
_PLAUSIBLE, _CERTAIN = 0.5, 0.9
_MOST_CANDIDATES = 100


class FaceFinder:
    """YuNet proposes faces in the whole photo. Our parser then frames each, and both confirm it."""

    def __init__(self) -> None:
        self._detector = FaceDetector(confidence_threshold=_PLAUSIBLE).eval()
        self._detector.to(memory_format=torch.channels_last)

    def __call__(self, image: Image.Image) -> list[Frame]:
        """FFHQ's square for each face, from left to right."""
        # One reduction serves every search. It may fall an eighth short, so that 4,000 px halve.
        small = image.reduce(max(max(image.size) * 9 // 8 // _SEARCH_SIDES[-1], 1))
        faces: list[Frame] = []

        def search(turns: tuple[int, ...], sides: tuple[int, ...]) -> None:
            proposals = [x for turn in turns for x in self._propose(small, turn, sides)]
            proposals.sort(key=lambda proposal: -proposal[1])
            for points, _ in proposals[:_MOST_CANDIDATES]:
                frame = Frame.around(points * image.size)
                found = _is_new(frame, faces) and self._confirm(image, frame)
                if found and _is_new(found, faces):
                    faces.append(found)

        search((0,), _SEARCH_SIDES)
        search(_TURNS, _TURNED_SIDES)
        for sides in (_SEARCH_SIDES[:-1], _SEARCH_SIDES[-1:]):
            if not faces:
                search((45, -45, *_TURNS), sides)
        return sorted(faces, key=lambda frame: frame.centre[0])

    def _propose(
        self, image: Image.Image, degrees: int, sides: tuple[int, ...]
    ) -> Iterator[tuple[Points, float]]:
        """Eyes and mouth corners, as shares of the photo's width and height, with a score."""
        longest = max(image.size)
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        for side in sorted({min(side, max(longest, _SEARCH_SIDES[0])) for side in sides}):
            size = [max(round(n * side / longest), 1) for n in image.size]
            seen = image.resize((size[0], size[1]), Image.Resampling.BILINEAR, reducing_gap=2)
            # The border gives a tightly cropped face some context, and YuNet its 63 px.
            seen = ImageOps.expand(seen.rotate(degrees, Image.Resampling.BILINEAR, expand=True), 32)
            for points, score in self._detect(seen):
                upright = (points - np.divide(seen.size, 2)) @ np.array([[cos, sin], [-sin, cos]])
                yield upright / size + 0.5, score

    def _confirm(self, image: Image.Image, frame: Frame) -> Frame | None:
        """The parser is most exact on a crop that is nearly right, so it looks several times."""
        for _ in range(4):
            # Past the photo's edge a crop is mirrored, and symmetry can pass for a face.
            features = frame.to_photo(_EYES_AND_MOUTH)
            if frame.side < 8 or not ((features >= 0) & (features < image.size)).all():
                return None
            points, _, upright, _ = parse(view(image, frame, FaceParser.window))
            last, frame = frame, Frame.around(frame.to_photo(points[-4:]))
            if upright < 0.02 or np.hypot(*(frame.across - last.across)) < 0.005 * frame.side:
                break
        if upright < _CERTAIN:
            return None
        close = self._detect(crop(image, frame, _CLOSE_UP))
        central = (s for x, s in close if np.hypot(*(x.mean(0) / _CLOSE_UP - 0.5)) < 0.2)
        return frame if next(central, 0) >= _CERTAIN else None

    @torch.no_grad()
    def _detect(self, image: Image.Image) -> list[tuple[Points, float]]:
        """Eyes and mouth corners with a score, best first. kornia takes RGB from 0 to 255."""
        pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
        rows = self._detector(pixels)[0].double().numpy()
        return [(row[4:14].reshape(5, 2)[[0, 1, 3, 4]], float(row[14])) for row in rows]


def _is_new(frame: Frame, faces: list[Frame]) -> bool:
    return all(np.hypot(*(frame.centre - face.centre)) > 0.2 * face.side for face in faces)
