"""Carrying a change over to the photo, at the photo's own resolution."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from latentia.faces.window import Window
from latentia.io.images.alignment import Frame
from latentia.networks.filters import blur, resized

_STRIP_PIXELS = 1 << 19
# Changes below this round to nothing, and so does a shift of this many of a window's pixels.
_INVISIBLE, _STILL = 0.4 / 255, 0.01


@dataclass(frozen=True)
class Change:
    """Each pixel becomes `gain` times the photo at its place plus `flow`, plus `bias`.

    The photo's pores and hairs survive as far as the gain keeps them, however much finer they are
    than these maps. Where it is 0, the bias is a new picture.

    Attributes:
        gain, bias: (3, rows, columns), for pixels from 0 to 1.
        flow: (2, rows, columns), in the aligned square's coordinates.
    """

    window: Window
    gain: Tensor
    bias: Tensor
    flow: Tensor

    @classmethod
    def none(cls, window: Window) -> Self:
        shape = window.shape
        return cls(window, torch.ones(3, *shape), torch.zeros(3, *shape), torch.zeros(2, *shape))

    def then(self, gain: Tensor | float, bias: Tensor | float = 0.0) -> Self:
        return replace(self, gain=self.gain * gain, bias=self.bias * gain + bias)

    def under(self, picture: Tensor, opacity: Tensor) -> Self:
        return self.then(1 - opacity, picture * opacity)

    def warped(self, flow: Tensor) -> Self:
        """This change, and then a warp."""
        places = self.window.grid() + flow.permute(1, 2, 0)
        maps = torch.cat((self.gain, self.bias, self.flow))
        gain, bias, earlier = self.window.sample(maps, places, outside="border").split(3)
        return replace(self, gain=gain, bias=bias, flow=earlier + flow)

    def moved(self, maps: Tensor) -> Tensor:
        """Maps of the window, warped as the photo is."""
        places = self.window.grid() + self.flow.permute(1, 2, 0)
        return self.window.sample(maps, places, outside="border")

    def of(self, pixels: Tensor) -> Tensor:
        """The result within the window, given its pixels."""
        return self.moved(pixels) * self.gain + self.bias

    def within(self, mask: Tensor) -> Self:
        return type(self)(
            self.window, 1 + (self.gain - 1) * mask, self.bias * mask, self.flow * mask
        )


def paste(image: Image.Image, frame: Frame, change: Change) -> Image.Image:
    """A copy of `image` with a change to the face in `frame`. Other pixels stay identical."""
    window, result = change.window, image.copy()
    maps = torch.cat((change.gain - 1, change.bias, change.flow))
    active = (maps[:6].abs().amax(0) > _INVISIBLE) | (
        maps[6:].abs().amax(0) > _STILL * window.pixel
    )
    if not active.any():
        return result
    scale = frame.side / 2 * window.pixel
    maps = maps * active
    if scale < 0.9:
        maps = resized(blur(maps, 0.3), [max(round(n * scale), 1) for n in window.shape])
    corners = frame.to_photo(window.grid()[active][::3].numpy())
    margin = 4 * scale + 2 + float(change.flow.abs().max()) * frame.side / 2
    left, top = np.maximum(corners.min(0) - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(corners.max(0) + margin, image.size).astype(int).tolist()
    if right <= left or bottom <= top:
        return result

    region = torch.from_numpy(np.array(image.crop((left, top, right, bottom))))
    region = region.permute(2, 0, 1)[None].contiguous() / 255
    extent = torch.tensor([right - left, bottom - top])
    centre = torch.from_numpy(frame.centre - (left, top)).float()
    axes = torch.from_numpy(frame.axes).float()
    # Strips keep the memory small beside the photo's own, however large the face.
    for rows in torch.arange(bottom - top).split(max(_STRIP_PIXELS // (right - left), 1)):
        places = (
            torch.stack(torch.meshgrid(torch.arange(right - left), rows, indexing="xy"), -1) + 0.5
        )
        points = (places - centre) @ axes.inverse()
        gain, bias, flow = window.sample(
            maps, points, "bicubic" if scale < 2 else "bilinear"
        ).split(3)
        pixels = region[0, :, rows]
        if change.flow.any():
            sources = (places + flow.permute(1, 2, 0) @ axes) / extent * 2 - 1
            pixels = F.grid_sample(region, sources[None], "bicubic", "border", align_corners=False)[
                0
            ]
        levels = (torch.addcmul(pixels + bias, pixels, gain) * 255).round().clamp(0, 255).byte()
        result.paste(Image.fromarray(levels.permute(1, 2, 0).numpy()), (left, top + int(rows[0])))
    return result
