"""StyleGAN2's layers on a stream of strips, (rows, W, C), of one image.

At 1024 px a whole map has 134 MB. Strips stay in the processor's cache from the first layer to the
last, and their memory is used again.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.networks.fast.gradients import SLOPE
from latentia.networks.fast.packing import Packed
from latentia.networks.fast.winograd import padded_width, winograd
from latentia.networks.layers import GAIN, blur_filter

# A strip, and the positive factor for each channel that it has yet to be multiplied by.
Strips = Iterator[tuple[Tensor, Tensor]]
_Convolve = Callable[[Tensor, Tensor], Tensor]
_STRIP_VALUES, _FEWEST_ROWS = 1 << 19, 16


def windows(
    strips: Strips, style: Tensor | None, rows: int, width: int, left: int = 0
) -> Iterator[Tensor]:
    """The styled map, `rows` at a time with one more above and below, and zeros around it.

    Each window is overwritten by the next. The map starts at its column `left`. Without a style,
    it is in bfloat16 and still lacks its factor.
    """
    first, filled = next(strips), 1
    window = (first[1].bfloat16() if style is None else style).new_zeros(
        rows + 2, width, len(first[1])
    )
    for strip, factor in chain([first], strips):
        while len(strip):
            part, strip = strip[: rows + 2 - filled], strip[rows + 2 - filled :]
            place = window[filled : filled + len(part), left : left + part.shape[1]]
            if style is None:
                place.copy_(part)
            else:
                torch.mul(part, factor * style, out=place)
            filled += len(part)
            if filled == len(window):
                yield window
                window[:2], filled = window[-2:], 2
    window[-1] = 0
    yield window


def _rows(side: int, outputs: int, doubles: bool) -> int:
    """Those of a strip: a power of two, as the side is."""
    fitting = 1 << (_STRIP_VALUES // (side * outputs) or 1).bit_length() - 1
    return min(side, max(_FEWEST_ROWS << doubles, fitting))


def _direct(weight: Tensor, rows: int, side: int, doubles: bool) -> _Convolve:
    if not doubles:
        return Packed(weight, (rows + 2, side), (0, 1))
    double = Packed(weight, (rows // 2 + 2, side // 2), (1, 0), stride=2, transposed=True)
    blur = blur_filter(weight.transpose(0, 1), gain=4)
    smooth = Packed(blur, (rows + 3, side + 1), (0, 1), groups=len(weight))
    return lambda window, bias: smooth(double(window), bias)


class StyledStrips:
    """A styled layer whose output has this `side`.

    Args:
        weight: The kernel, already equalised.
    """

    def __init__(self, weight: Tensor, side: int, doubles: bool) -> None:
        self.energy = weight.square().sum((2, 3))
        self.rows = rows = _rows(side, len(weight), doubles)
        fewer = None if doubles else winograd(weight, rows, side)
        self._convolve: _Convolve = fewer or _direct(weight, rows, side, doubles)
        self._window = (
            (rows, padded_width(side), 1) if fewer else (rows >> doubles, side >> doubles, 0)
        )

    def __call__(
        self, strips: Strips, style: Tensor, bias: Tensor, noise: Tensor | None, clamp: float | None
    ) -> Strips:
        # Demodulation commutes with the activation, so it waits for the next layer's style.
        spread = ((self.energy * style.square()).sum(1) + 1e-8).sqrt()
        factor, bias = GAIN / spread, bias * spread
        for index, window in enumerate(windows(strips, style, *self._window)):
            x = self._convolve(window, bias)
            if noise is not None:
                x.addcmul_(noise[index * self.rows : (index + 1) * self.rows, :, None], spread)
            F.leaky_relu_(x, SLOPE)
            if clamp is not None:
                x.clamp_(-clamp / factor, clamp / factor)
            yield x, factor


class LoweredStrips:
    """`StyledStrips` in bfloat16. Each pass over a map rounds it, so the kernel is styled."""

    def __init__(self, weight: Tensor, side: int, doubles: bool) -> None:
        self.weight, self.side, self.doubles = weight, side, doubles
        self.energy = weight.square().sum((2, 3))
        self.rows = _rows(side, len(weight), doubles)

    def __call__(
        self, strips: Strips, style: Tensor, bias: Tensor, noise: Tensor | None, clamp: float | None
    ) -> Strips:
        first, rows, side = next(strips), self.rows, self.side
        gains = GAIN * ((self.energy * style.square()).sum(1) + 1e-8).rsqrt()
        kernel = (self.weight * torch.outer(gains, style * first[1])[..., None, None]).bfloat16()
        convolve = _direct(kernel, rows, side, self.doubles)
        padded = windows(chain([first], strips), None, rows >> self.doubles, side >> self.doubles)
        bias, ones = (GAIN * bias).bfloat16(), torch.ones_like(gains)
        for index, window in enumerate(padded):
            x = convolve(window, bias)
            if noise is not None:
                x += (GAIN * noise[index * rows : (index + 1) * rows, :, None]).bfloat16()
            F.leaky_relu_(x, SLOPE)
            yield x if clamp is None else x.clamp_(-clamp, clamp), ones


def tapped(strips: Strips, weight: Tensor, out: list[Tensor]) -> Strips:
    """The same strips. On the way, their products with `weight`, (3, C), are added to `out`."""
    project = None
    for strip, factor in strips:
        project = project or Packed(
            (weight * factor).to(strip)[..., None, None], (len(strip), strip.shape[1])
        )
        out.append(project(strip))
        yield strip, factor


def doubled(image: Tensor) -> Tensor:
    """`upsample`, which is bilinear interpolation among zeros, and ten times as fast this way."""
    padded = F.pad(image, (1, 1, 1, 1)).contiguous()
    return F.interpolate(padded, scale_factor=2, mode="bilinear")[..., 2:-2, 2:-2]


def joined(strips: Iterable[Tensor]) -> Tensor:
    """As a batch of one, (1, C, H, W)."""
    return torch.cat(list(strips)).permute(2, 0, 1)[None].float()
