"""Scores of image pairs that need no network. Each maps two (B, C, H, W) in [-1, 1] to (B,)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.metrics.registry import register

WINDOW = 11
_WINDOWED = "11 px Gaussian window (sigma 1.5) inside the picture, mean over R, G and B"
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


@register("mse", "pairs", better="lower", method="per image, on pixels clipped to [-1, 1]")
def mse(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).square().flatten(1).mean(1)


@register(
    "psnr", "pairs", better="higher", method="per image, in dB, for a range of 2; at most 100"
)
def psnr(first: Tensor, second: Tensor) -> Tensor:
    """In decibels, for a peak-to-peak range of 2. Equal images score 100."""
    return -10 * (mse(first, second) / 4).clamp_min(1e-10).log10()


@register("ssim", "pairs", better="higher", method=_WINDOWED, smallest=WINDOW)
def ssim(first: Tensor, second: Tensor) -> Tensor:
    """SSIM as Wang et al. (2004) compute it, averaged over the channels.

    Only windows that lie wholly inside the image count, and black is zero: on signed pixels the
    luminance term would compare distances from mid-grey.
    """
    luminance, structure = _similarities(first, second)
    return (luminance * structure).mean((1, 2, 3))


def scales(side: int) -> int:
    """How many of MS-SSIM's five scales still hold a window."""
    return sum(side >> level >= WINDOW for level in range(len(_SCALE_WEIGHTS)))


def _scaled(side: int) -> str:
    return f"{scales(side)} of 5 scales; {_WINDOWED}"


@register("ms_ssim", "pairs", better="higher", method=_scaled, smallest=WINDOW)
def ms_ssim(first: Tensor, second: Tensor) -> Tensor:
    """MS-SSIM (Wang et al., 2003). Small images keep the finest scales, reweighted."""
    weights = _SCALE_WEIGHTS[: scales(min(first.shape[-2:]))]
    score = first.new_ones(first.shape[:2])
    for level, weight in enumerate(weights, 1):
        luminance, structure = _similarities(first, second)
        similarity = luminance * structure if level == len(weights) else structure
        score *= similarity.mean((2, 3)).relu() ** (weight * sum(_SCALE_WEIGHTS) / sum(weights))
        first, second = F.avg_pool2d(first, 2), F.avg_pool2d(second, 2)
    return score.mean(1)


def _similarities(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The luminance map, and the contrast-structure map."""
    stack = torch.cat((first, second, first.square() + second.square(), first * second), 1)
    taps = (-((torch.arange(WINDOW).to(first) - WINDOW // 2) ** 2) / (2 * 1.5**2)).softmax(0)
    channels = stack.shape[1]
    for shape in ((WINDOW, 1), (1, WINDOW)):
        stack = F.conv2d(stack, taps.view(shape).repeat(channels, 1, 1, 1), groups=channels)
    a, b, squares, products = stack.chunk(4, 1)
    c1, c2 = (2 * 0.01) ** 2, (2 * 0.03) ** 2
    luminance = (2 * (a + 1) * (b + 1) + c1) / ((a + 1) ** 2 + (b + 1) ** 2 + c1)
    return luminance, (2 * (products - a * b) + c2) / (squares - a**2 - b**2 + c2)
