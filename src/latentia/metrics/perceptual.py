"""Scores of image pairs as a network sees them."""

from torch import Tensor

from latentia.metrics.registry import register
from latentia.networks.arcface import ArcFace
from latentia.networks.pretrained import Lpips

_LPIPS = "LPIPS 0.1 on VGG-16, pixels in [-1, 1], not resized"
_IDENTITY = "cosine of ArcFace IR-SE50 on the central crop of a 256 px copy"


@register("lpips", "pairs", better="lower", network="vgg", method=_LPIPS, smallest=16)
def lpips(network: Lpips, made: Tensor, real: Tensor) -> Tensor:
    return network.distance(made, real)


@register("identity", "pairs", better="higher", network="arcface", method=_IDENTITY)
def identity(network: ArcFace, made: Tensor, real: Tensor) -> Tensor:
    return network.similarity(made, real)
