"""What the networks see in one face of a photo."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from latentia.faces import landmarks
from latentia.faces.matting import matte
from latentia.faces.networks import (
    AgeProbe,
    FaceParser,
    GlassesRemover,
    HairFinder,
    LipFinder,
    Retoucher,
)
from latentia.faces.window import Window
from latentia.io.images.alignment import Frame, crop
from latentia.networks.filters import blur, guided, luma, masked_mean, ramp, resized

Network = TypeVar("Network", bound=nn.Module)
WEIGHTS = Path(__file__).parents[1] / "bundled" / "faces"
_FILES = {
    FaceParser: "parser",
    HairFinder: "hair",
    LipFinder: "lips",
    GlassesRemover: "glasses",
    Retoucher: "retoucher",
    AgeProbe: "ages",
}
# The face with room to move, at the scale of a 512 px aligned square; and the whole head.
FACE = Window(0.0, 0.1875, 1.625, 416, 480)
HEAD = HairFinder.window.resized(320)
EYES = GlassesRemover.window
# The `sharpness` of a well-focused face.
_SHARP = 0.6


@cache
def trained(kind: type[Network]) -> Network:
    network = kind()
    network.load_state_dict(load_file(WEIGHTS / f"{_FILES[kind]}.safetensors"))
    return network.requires_grad_(False).eval().to(memory_format=torch.channels_last)


def view(image: Image.Image, frame: Frame, window: Window) -> Tensor:
    """The pixels of a window in `frame`, (3, rows, columns), from 0 to 1."""
    size = max(window.shape)
    around = Frame(frame.to_photo(window.centre), frame.across * size * window.pixel / 2)
    top, left = ((size - n) // 2 for n in window.shape)
    pixels = np.array(crop(image, around, size))[top : size - top, left : size - left]
    return torch.from_numpy(pixels).permute(2, 0, 1).contiguous() / 255


def halved(maps: Tensor, window: Window) -> Tensor:
    """Maps of `FACE` in a window that is about half as fine."""
    fine = window.resized(2 * window.columns)
    return resized(FACE.sample(maps, fine.grid(), outside="border"), window.shape)


def parse(pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`FaceParser`'s points, masks and verdict, averaged over a picture and its mirror image.

    The features of both follow.
    """
    points, _, masks, verdict, features = trained(FaceParser)(torch.stack((pixels, pixels.flip(2))))
    anchors = [landmarks.COUNT + n for n in (1, 0, 3, 2)]
    mirrored = points[1, landmarks.MIRRORED + anchors] * torch.tensor([-1, 1])
    masks = (masks[0] + masks[1].flip(2)) / 2
    return (points[0] + mirrored) / 2, masks.sigmoid(), verdict.mean().sigmoid(), features


def head_mask(points: Tensor) -> Tensor:
    """Whether (H, W, 2) points of the aligned square are on a usual head, as (1, H, W)."""
    radius = ((points - torch.tensor([0, -0.08])) / torch.tensor([0.72, 0.98])).norm(dim=-1)
    return 1 - ramp(radius, 1.0, 1.12)[None]


@dataclass(frozen=True)
class WornGlasses:
    """Maps of `EYES`: the photo, the same without the glasses, and the mask of their frames."""

    seen: Tensor
    bare: Tensor
    frames: Tensor


@dataclass(frozen=True)
class Maturity:
    """The probabilities that a face is no child's, and no baby's."""

    adult: float
    has_teeth: float

    @property
    def baby(self) -> bool:
        return self.has_teeth < 0.1


class ParsedFace:
    """Properties are worked out when first needed. Maps cover `FACE` unless they say otherwise."""

    def __init__(self, image: Image.Image, frame: Frame) -> None:
        self.image, self.frame = image, frame
        self._views: dict[Window, Tensor] = {}
        points, self._masks, _, self._features = parse(view(image, frame, FaceParser.window))
        self._rough = points[: landmarks.COUNT]

    def seen_in(self, window: Window) -> Tensor:
        if window not in self._views:
            self._views[window] = view(self.image, self.frame, window)
        return self._views[window]

    @property
    def pixels(self) -> Tensor:
        return self.seen_in(FACE)

    @cached_property
    def _lips(self) -> tuple[Tensor, float]:
        """Their landmarks, and the mean deviation of their heatmaps."""
        lips = self._rough[landmarks.LIPS]
        for _ in range(2):
            window = LipFinder.window.at(lips.mean(0))
            pixels = halved(self.pixels, window)
            (plain, mirrored), variances = trained(LipFinder)(torch.stack((pixels, pixels.flip(2))))
            lips = window.centre + (plain + landmarks.mirrored(mirrored)) / 2
        return lips, float(variances.sqrt().mean())

    @cached_property
    def points(self) -> Tensor:
        points = self._rough.clone()
        points[landmarks.LIPS] = self._lips[0]
        return points

    @cached_property
    def mouth_is_clear(self) -> bool:
        """A hand can pass for skin, but it leaves the lips' heatmaps wider than the usual 0.021."""
        mouth = FACE.polygon(self.points[landmarks.OUTER_LIPS])
        hidden = 1 - float(masked_mean(self.masks(FACE)[:1], mouth))
        return (self._lips[1] - 0.021) / 0.005 + 2 * hidden < 1

    @property
    def signs_of_age(self) -> Tensor:
        return AgeProbe.signs(self._rough, self._features)

    @cached_property
    def maturity(self) -> Maturity:
        return Maturity(*trained(AgeProbe)(self.signs_of_age).sigmoid().tolist())

    def masks(self, window: Window) -> Tensor:
        """Rough masks of the visible face and of the hair, (2, rows, columns)."""
        return FaceParser.window.sample(self._masks, window.grid())

    @cached_property
    def visible(self) -> Tensor:
        """The face, less the hair and whatever else covers it."""
        return ramp(guided(self.masks(FACE)[:1], luma(self.pixels), 4.0), 0.25, 0.75)

    @cached_property
    def _cheeks(self) -> Tensor:
        return FACE.polygon(self.points[landmarks.NOSE_AND_CHEEKS])

    @cached_property
    def skin_colour(self) -> Tensor:
        """(3, 1, 1)."""
        return masked_mean(self.pixels, self._cheeks)

    @cached_property
    def hair(self) -> Tensor:
        """The hair's mask in `HEAD`, which has room for long hair."""
        pixels = self.seen_in(HEAD)
        small = resized(pixels, HairFinder.window.shape)
        plain, mirrored = trained(HairFinder)(torch.stack((small, small.flip(2))))
        return matte(resized((plain + mirrored.flip(2)) / 2, HEAD.shape), pixels)

    @cached_property
    def hair_colour(self) -> Tensor:
        """That of its surest parts, (3, 1, 1)."""
        return masked_mean(self.pixels, self.masks(FACE)[1:] ** 4)

    @cached_property
    def glasses(self) -> WornGlasses | None:
        seen = halved(self.pixels, EYES)
        bare, frames, verdict = trained(GlassesRemover)(torch.stack((seen, seen.flip(2))))
        bare, frames = ((x[0] + x[1].flip(2)) / 2 for x in (bare, frames))
        return WornGlasses(seen, bare, frames.sigmoid()) if verdict.mean() > 0 else None

    @cached_property
    def frames(self) -> Tensor:
        """The mask of its glasses' frames, with room for their soft edges."""
        if not self.glasses:
            return torch.zeros(1, *FACE.shape)
        return ramp(blur(EYES.sample(self.glasses.frames, FACE.grid()), 1.0), 0.06, 0.4)

    @cached_property
    def _around_the_eyes(self) -> Tensor:
        window = Window(0, 0, 0.75, 192, 40).at(self.points[landmarks.EYES].mean(0))
        return luma(FACE.sample(self.pixels, window.grid(), "nearest"))

    @cached_property
    def sharpness(self) -> float:
        """Fine over coarse contrast, which says how well the photo is focused."""
        fine, middle, coarse = (blur(self._around_the_eyes, sigma) for sigma in (0.6, 1.5, 4.0))
        return float((fine - middle).std() / ((middle - coarse).std() + 1e-6)) + 1e-3

    @cached_property
    def contrast(self) -> float:
        """About 1 in soft light, and more where the light or the processing is harsh."""
        middle, coarse = (blur(self._around_the_eyes, sigma) for sigma in (1.5, 6.0))
        return float(((middle - coarse).std() / (0.1 * coarse.mean() + 0.01)).clamp(0.85, 1.45))

    def blur_to_match(self, sharpness: float = _SHARP) -> float:
        """The blur in `FACE` that makes a picture of this `sharpness` as soft as the photo."""
        variance = 2.5 * (sharpness / self.sharpness - 1)
        # Shrinking it to the size of a small face does part of that.
        variance -= 0.25 * max((2 / FACE.pixel / self.frame.side) ** 2 - 1, 0)
        return round(min(max(variance, 0.01) ** 0.5, 3), 1)

    def choice(self, count: int) -> int:
        """One of so many variants, by the face's proportions, so that a group's faces differ."""
        height, width = (self.points[a] - self.points[b] for a, b in ((18, 105), (9, 27)))
        return int(12 * height.norm() / width.norm()) % count

    @cached_property
    def grain(self) -> float:
        """The deviation of the noise on the cheeks."""
        grey = luma(self.pixels)
        detail = (grey - blur(grey, 1.0)).abs()[self._cheeks > 0.5]
        return float(1.5 * detail.median().nan_to_num())

    def noise(self, window: Window) -> Tensor:
        """Grain like the photo's own. It is the same at each call."""
        white = torch.randn(1, *window.shape, generator=torch.Generator().manual_seed(0))
        return blur(white, 0.5) * (1.3 * self.grain)
