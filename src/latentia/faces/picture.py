"""Editing a whole picture at its own size, with a model that is not for faces.

As for a face without a painter, only the difference between the model's reconstruction and its
edit is carried over, as a warp and a change of colour.
"""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from latentia.core.caching import cached_property
from latentia.core.codec import Code, Codec
from latentia.faces.paste import Change, paste
from latentia.faces.window import Window
from latentia.io.images.alignment import Frame
from latentia.io.images.read import Photo
from latentia.io.images.tensors import render, to_tensor
from latentia.networks.filters import blur, luma, ramp, resized
from latentia.networks.motion import estimate_flow

# Coarser maps would show their grid on a large picture.
_LEAST_SIDE = 256
# A longer panorama is squeezed, which bounds the model's work.
_LONGEST = 6
# Lossy formats tint a grey picture by a level or two.
_TINT = 2.5 / 255


class PictureEdit:
    """One picture, encoded once. A model of `any_size` sees all of it, and any other its centre."""

    def __init__(self, model: Codec, photo: Photo) -> None:
        self.model, self.photo = model, photo
        width, height = photo.image.size
        central = min(width, height / model.aspect)
        # The width and height of what the model sees, in the photo's pixels.
        self._part = (width, height) if model.any_size else (central, central * model.aspect)
        self._last: tuple[Tensor, Change] | None = None

    @cached_property
    def central(self) -> Code:
        """The code of its central part, which has the shape of the model's directions."""
        return self._encode(self.photo.central(self.model.input_size, self.model.aspect))

    @cached_property
    def _code(self) -> Code:
        if not self.model.any_size:
            return self.central
        # At the scale at which the directions were found.
        image, side = self.photo.image, self.model.input_size
        width, height = (round(min(n / min(image.size), _LONGEST) * side) for n in image.size)
        seen = image.resize((width, height), Image.Resampling.BILINEAR)
        return self._encode(self.photo.to_srgb(seen))

    def edited(self, offset: Tensor, onto: Image.Image) -> Image.Image:
        """`onto`, which is the photo at any scale, with its code moved by `offset`."""
        if not offset.any():
            return onto
        if not (self._last and self._last[0].equal(offset)):
            moved = self._code.moved(_widened(offset, self._code.latent[0].shape))
            self._last = offset, self._change(self._render(moved))
        half = self._part[0] / 2 * onto.width / self.photo.image.width
        return paste(onto, Frame(np.divide(onto.size, 2), np.array([half, 0])), self._last[1])

    def _change(self, after: Tensor) -> Change:
        size, part = np.array(self.photo.image.size), np.array(self._part)
        side = min(max(*after.shape[1:], _LEAST_SIDE), part.max())
        columns = max(round(side * part[0] / part.max()), 1)
        rows = max(round(columns * part[1] / part[0]), 1)
        box = np.concatenate((size - part, size + part)).clip(0) / 2
        seen = self.photo.image.resize((columns, rows), Image.Resampling.BILINEAR, tuple(box))
        change = picture_change((to_tensor(seen) + 1) / 2, self._before, after)
        across, down = (size * columns / part[0] - (columns, rows)).clip(0) / 2
        return _extended(change, float(across), float(down))

    @cached_property
    def _before(self) -> Tensor:
        return self._render(self._code)

    @torch.no_grad()
    def _encode(self, image: Image.Image) -> Code:
        return self.model.encode(to_tensor(image)[None])

    def _render(self, code: Code) -> Tensor:
        return to_tensor(self.photo.from_srgb(render(self.model, code)))


def _widened(offset: Tensor, shape: torch.Size) -> Tensor:
    """A map's offset for a larger map. Its mean suits any place, and the rest keeps the centre."""
    if offset.shape == shape:
        return offset
    mean = offset.mean((-2, -1), keepdim=True)
    rows, columns = (whole - own for whole, own in zip(shape[-2:], offset.shape[-2:], strict=True))
    local = (offset - mean) * _fading(offset, columns / 2, rows / 2)
    return mean + F.pad(local, (columns // 2, -(-columns // 2), rows // 2, -(-rows // 2)))


def _fading(maps: Tensor, across: float, down: float) -> Tensor:
    """A mask that falls to 0 at the maps' edges, as far as the picture goes on beyond them."""
    y, x = (
        ramp(torch.arange(n).minimum(torch.arange(n).flip(0)) + 0.5, 0, min(beyond, n / 5) + 1e-3)
        for n, beyond in zip(maps.shape[-2:], (down, across), strict=True)
    )
    return y[:, None] * x


def picture_change(seen: Tensor, before: Tensor, after: Tensor) -> Change:
    """`seen`, from 0 to 1, changes as the model's `before` does into `after`, from -1 to 1."""
    rows, columns = shape = seen.shape[1:]
    window, unit = Window(0.0, 0.0, 2.0, columns, rows), max(columns / before.shape[-1], 1)
    flow = estimate_flow(*(resized(x, (64, 64))[None] for x in (before, after)))[0]
    # Nothing can move in from beyond the edges.
    flow = (
        resized(flow, shape) * window.half[:, None, None] * _fading(seen, columns / 10, rows / 10)
    )
    warp = replace(Change.none(window), flow=flow)
    before, after = (blur(resized((x + 1) / 2, shape), unit / 3) for x in (before, after))
    moved, remainder = warp.of(blur(seen, unit / 2)), after - warp.of(before)
    if (seen.amax(0) - seen.amin(0)).max() < _TINT:
        remainder = luma(remainder).expand(3, -1, -1)
    # The part of the change that follows the picture's own tones becomes a gain (He et al., 2010).
    # It then ends at the picture's sharp edges, where the model's blurred ones would leave halos.
    mean, shift = (blur(x, 2 * unit) for x in (moved, remainder))
    covariance = blur(moved * remainder, 2 * unit) - mean * shift
    slope = blur(covariance / (blur(moved**2, 2 * unit) - mean**2 + 2e-3), unit).clamp(-1, 0.5)
    return warp.then(1 + slope, remainder - slope * moved)


def _extended(change: Change, across: float, down: float) -> Change:
    """`change`, for a picture that goes on by so many of its pixels at each side.

    Its detail fades before the cut, and its broad colour runs on and settles to its mean.
    """
    window, maps = change.window, torch.cat((change.gain, change.bias))
    # A few more, as pasting lets a change die away over its outermost pixels.
    x, y = round(across) + 4, round(down) + 4
    columns, rows = window.columns + 2 * x, window.rows + 2 * y
    wider = Window(0.0, 0.0, columns * window.pixel, columns, rows)
    broad, mean = blur(maps, min(window.shape) / 8), maps.mean((1, 2), keepdim=True)
    maps = F.pad(broad.lerp(maps, _fading(maps, across, down)), (x, x, y, y), "replicate")
    maps = maps.lerp(mean, ramp((wider.grid().abs() - window.half).amax(-1), 0, 1))
    return Change(wider, maps[:3], maps[3:], F.pad(change.flow, (x, x, y, y)))
