"""StyleGAN2's layers on a stream of strips, (rows, W, C), of one image.

At 1024 px a whole map has 134 MB. Strips stay in the processor's cache from the first layer to the
last, and their memory is used again.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.networks.fast.packing import Packed
from latentia.networks.fast.winograd import padded_width, winograd
from latentia.networks.layers import blur_filter

# A strip, and the positive factor for each channel that it has yet to be multiplied by.
Strips = Iterator[tuple[Tensor, Tensor]]
_STRIP_VALUES, _FEWEST_ROWS = 1 << 19, 16


def windows(strips: Strips, style: Tensor, rows: int, width: int, left: int) -> Iterator[Tensor]:
    """The styled map, `rows` at a time with one more above and below, and zeros around it.

    Each window is overwritten by the next. The map starts at its column `left`.
    """
    window, filled = style.new_zeros(rows + 2, width, len(style)), 1
    for strip, factor in strips:
        factor = factor * style
        while len(strip):
            part, strip = strip[: rows + 2 - filled], strip[rows + 2 - filled :]
            place = window[filled : filled + len(part), left : left + part.shape[1]]
            torch.mul(part, factor, out=place)
            filled += len(part)
            if filled == len(window):
                yield window
                window[:2], filled = window[-2:], 2
    window[-1] = 0
    yield window


class StyledStrips:
    """A styled layer whose output has this `side`.

    Args:
        weight: The kernel, already equalised.
    """

    def __init__(self, weight: Tensor, side: int, doubles: bool) -> None:
        outputs = len(weight)
        fitting = 1 << (_STRIP_VALUES // (side * outputs) or 1).bit_length() - 1
        self.energy = weight.square().sum((2, 3))
        # A power of two, as the side is.
        self.rows = min(side, max(_FEWEST_ROWS << doubles, fitting))
        self._convolve: Callable[[Tensor, Tensor], Tensor]
        if doubles:
            size = self.rows // 2 + 2, side // 2
            double = Packed(weight, size, (1, 0), stride=2, transposed=True)
            blur = blur_filter(weight.transpose(0, 1), gain=4)
            smooth = Packed(blur, (self.rows + 3, side + 1), (0, 1), groups=outputs)
            self._convolve = lambda window, bias: smooth(double(window), bias)
            self._window = self.rows // 2, side // 2, 0
        elif fewer := winograd(weight, self.rows, side):
            self._convolve, self._window = fewer, (self.rows, padded_width(side), 1)
        else:
            self._convolve = Packed(weight, (self.rows + 2, side), (0, 1))
            self._window = self.rows, side, 0

    def __call__(
        self, strips: Strips, style: Tensor, bias: Tensor, noise: Tensor | None, clamp: float | None
    ) -> Strips:
        # Demodulation commutes with the activation, so it waits for the next layer's style.
        spread = ((self.energy * style.square()).sum(1) + 1e-8).sqrt()
        factor, bias = math.sqrt(2) / spread, bias * spread
        for index, window in enumerate(windows(strips, style, *self._window)):
            x = self._convolve(window, bias)
            if noise is not None:
                x.addcmul_(noise[index * self.rows : (index + 1) * self.rows, :, None], spread)
            F.leaky_relu_(x, 0.2)
            if clamp is not None:
                x.clamp_(-clamp / factor, clamp / factor)
            yield x, factor


def tapped(strips: Strips, weight: Tensor, out: list[Tensor]) -> Strips:
    """The same strips. On the way, their products with `weight`, (3, C), are added to `out`."""
    project = None
    for strip, factor in strips:
        project = project or Packed(
            (weight * factor)[..., None, None], (len(strip), strip.shape[1])
        )
        out.append(project(strip))
        yield strip, factor


def doubled(image: Tensor) -> Tensor:
    """`upsample`, which is bilinear interpolation among zeros, and ten times as fast this way."""
    padded = F.pad(image, (1, 1, 1, 1)).contiguous()
    return F.interpolate(padded, scale_factor=2, mode="bilinear")[..., 2:-2, 2:-2]


def joined(strips: Iterable[Tensor]) -> Tensor:
    """As a batch of one, (1, C, H, W)."""
    return torch.cat(list(strips)).permute(2, 0, 1)[None]
