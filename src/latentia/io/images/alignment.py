"""Cropping a face to the geometry of FFHQ (Karras et al., 2019)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Frame:
    """A square in a photo. Points are (x, y) in pixels, and pixel (0, 0) covers [0, 1]².

    Attributes:
        across: From the centre to the middle of the square's right side.
    """

    centre: Points
    across: Points

    @classmethod
    def around(cls, landmarks: ArrayLike) -> Self:
        """FFHQ's square for the eyes, then the mouth's corners, each from the viewer's left."""
        left_eye, right_eye, left_corner, right_corner = np.asarray(landmarks, np.float64)
        eyes = (left_eye + right_eye) / 2
        span, drop = right_eye - left_eye, (left_corner + right_corner) / 2 - eyes
        axis = span + np.array([drop[1], -drop[0]])
        reach = max(2 * np.hypot(*span), 1.8 * np.hypot(*drop))
        return cls(eyes + 0.1 * drop, axis * reach / np.hypot(*axis))

    @property
    def side(self) -> float:
        return 2 * float(np.hypot(*self.across))

    @property
    def axes(self) -> Points:
        """Rows are the half-sides: rightwards, then downwards."""
        x, y = self.across
        return np.array([[x, y], [-y, x]])

    def to_photo(self, points: ArrayLike) -> Points:
        """From the square's own coordinates, which run from -1 to 1, to the photo's."""
        return self.centre + np.asarray(points) @ self.axes

    def from_photo(self, points: ArrayLike) -> Points:
        return (np.asarray(points) - self.centre) @ np.linalg.inv(self.axes)

    def bounds(self, margin: float = 0) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the pixels it touches, which may overhang the photo."""
        reach = np.abs(self.across).sum() + margin
        (left, top), (right, bottom) = np.floor(self.centre - reach), np.ceil(self.centre + reach)
        return int(left), int(top), int(right), int(bottom)


def clip_box(box: tuple[int, int, int, int], image: Image.Image) -> tuple[int, int, int, int]:
    left, top, right, bottom = box
    return max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height)


def crop(image: Image.Image, frame: Frame, size: int) -> Image.Image:
    """The upright content of `frame`, at `size` pixels. The frame must overlap the image."""
    wanted = frame.bounds(margin=frame.side / 10 + 3)
    box = clip_box(wanted, image)
    # Shrinking to twice the final size first keeps the rotation cheap and free of aliasing.
    extent = np.subtract(box[2:], box[:2])
    shrunk = np.maximum(np.round(extent * min(1, 2 * size / frame.side)), 1)
    scale = shrunk / extent
    part = image.resize(tuple(shrunk.astype(int)), Image.Resampling.LANCZOS, box, reducing_gap=1.5)
    before, after = np.ceil(np.abs(np.subtract(wanted, box)).reshape(2, 2) * scale).astype(int)
    part = _extend(part, before, after, frame.side * float(scale[0]))
    origin = (frame.to_photo([-1, -1]) - box[:2]) * scale + before
    drawn = max(size, round(frame.side * float(scale[0])))
    matrix = np.column_stack(((frame.axes * scale * 2 / drawn).T, origin))
    large = part.transform(
        (drawn, drawn), Image.Transform.AFFINE, tuple(matrix.flat), Image.Resampling.BICUBIC
    )
    return large.resize((size, size), Image.Resampling.LANCZOS)


def _extend(
    image: Image.Image, before: NDArray[np.int_], after: NDArray[np.int_], side: float
) -> Image.Image:
    """Mirror past the photo's edges, fading to a blur and then the median colour, as FFHQ did."""
    if not (before.any() or after.any()):
        return image
    widths = ((before[1], after[1]), (before[0], after[0]), (0, 0))
    mirrored = np.pad(np.asarray(image), widths, "reflect")
    blurred = np.asarray(Image.fromarray(mirrored).filter(ImageFilter.GaussianBlur(0.02 * side)))
    # FFHQ also blurs a band inside the photo's edge. That would hide a face cropped tightly.
    x, y = (
        np.maximum(np.arange(-b, n + a) - n + 1, -np.arange(-b, n + a)).clip(0) / (0.3 * side)
        for b, n, a in zip(before, image.size, after, strict=True)
    )
    outside = np.maximum(x, y[:, None])[..., None]
    pixels = mirrored + (blurred - mirrored.astype(np.float32)) * np.minimum(20 * outside, 1)
    pixels += (np.median(np.asarray(image), (0, 1)) - pixels) * np.minimum(outside, 1)
    return Image.fromarray(pixels.round().astype(np.uint8))
