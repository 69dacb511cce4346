"""3×3 convolutions in fewer multiplications (Lavin and Gray, 2016), on (H, W, C) maps.

Along one axis, four outputs of a three-tap filter take six products in place of twelve. Every
transform is a matrix product on rows that lie in order, so no map is ever transposed.
"""

import torch
from torch import Tensor

from latentia.networks.fast.packing import Packed

TILE, _SPAN = 4, 6
# The polynomials are evaluated here and at infinity. These round less than 0, ±1 and ±2.
_POINTS = (1, 0, -1, 0.5, -2)


def transforms(taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices for the inputs, the kernel and the `TILE` outputs of a filter this long."""
    span = TILE + taps - 1
    points = torch.tensor(_POINTS[: span - 1], dtype=torch.float64, device="cpu")

    def powers(count: int) -> Tensor:
        at_infinity = torch.eye(count, dtype=torch.float64, device="cpu")[-1:]
        return torch.cat((torch.vander(points, count, increasing=True), at_infinity))

    inputs, outputs = powers(span).inverse().T, powers(TILE).T
    return inputs.float().contiguous(), powers(taps).float(), outputs.float().contiguous()


_INPUT, _KERNEL, _OUTPUT = transforms(3)


def padded_width(width: int) -> int:
    """That of a window: a column of zeros, the map, and zeros up to a whole spare tile."""
    return width + TILE


class Winograd:
    """Convolves windows, (rows + 2, padded width, C), whose rows and width `TILE` divides.

    Args:
        both: Transform the columns too. That halves the products again, but with few channels
            it costs more than it saves.
    """

    def __init__(self, weight: Tensor, rows: int, width: int, both: bool) -> None:
        self.outputs, self.both = len(weight), both
        size = rows // TILE, padded_width(width)
        by_row = torch.einsum("ay,oiyx->aoix", _KERNEL, weight)
        if both:
            tiles = size[0], size[1] // TILE
            kernels = (
                (_KERNEL @ x.flatten(0, 1).T).view(-1, weight.shape[1], 1, 1) for x in by_row
            )
            self._products = [Packed(x, tiles, groups=_SPAN) for x in kernels]
        else:
            self._products = [Packed(x[:, :, None], size) for x in by_row]

    def __call__(self, window: Tensor, bias: Tensor | None = None) -> Tensor:
        _, padded, inputs = window.shape
        bands, width, flat = len(window) // TILE, padded - TILE, window.flatten(1)
        # The spare tile of the last band reads past its row.
        store = window.new_empty(_SPAN, (bands * padded + 2) * inputs)
        store[:, -2 * inputs :] = 0
        spread = store[:, : -2 * inputs].unflatten(1, (bands, -1))
        for band in range(bands):
            torch.mm(_INPUT, flat[band * TILE : band * TILE + _SPAN], out=spread[:, band])
        products = window.new_empty(_SPAN, bands, padded, self.outputs)
        for point, (product, out) in enumerate(zip(self._products, products, strict=True)):
            # What is added at the point 1 reaches all outputs alike.
            added = None if point else bias
            if self.both:
                self._columns(product, store[point], out, added)
            else:
                out[:, :-2] = product(spread[point].view(bands, padded, inputs), added)
        made = window.new_empty(bands, TILE, width * self.outputs)
        for band in range(bands):
            torch.mm(_OUTPUT, products[:, band, :width].flatten(1), out=made[band])
        return made.view(-1, width, self.outputs)

    def _columns(self, product: Packed, rows: Tensor, out: Tensor, bias: Tensor | None) -> None:
        bands, padded, outputs = out.shape
        count, inputs = bands * padded // TILE, len(rows) // (bands * padded + 2)
        tiles = rows.as_strided((count, _SPAN, inputs), (TILE * inputs, inputs, 1))
        spread = torch.bmm(_INPUT.expand(count, -1, -1), tiles).view(bands, -1, _SPAN * inputs)
        if bias is not None:
            bias = torch.nn.functional.pad(bias, (0, (_SPAN - 1) * outputs))
        made = product(spread, bias).view(count, _SPAN, outputs)
        torch.bmm(_OUTPUT.expand(count, -1, -1), made, out=out.view(count, TILE, outputs))


def winograd(weight: Tensor, rows: int, width: int) -> Winograd | None:
    """The form that suits this kernel and window, if any beats the direct convolution."""
    channels = min(weight.shape[:2])
    fewest = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 32
    # Below some size, reading four times the weights takes longer than the products.
    if channels < fewest or rows * width < 512 or rows % TILE or width % TILE:
        return None
    return Winograd(weight, rows, width, both=channels >= 2 * fewest)
