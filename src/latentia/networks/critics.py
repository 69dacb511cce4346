"""A discriminator of patches, which several recipes train against."""

from collections.abc import Sequence

from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

from latentia.networks.fast.conv import Conv


class PatchCritic(nn.Sequential):
    """Spectrally normalised convolutions that judge the patches of a feature map.

    The first `halvings` layers halve the map; `widths` starts with the input's.
    """

    def __init__(self, widths: Sequence[int], halvings: int) -> None:
        layers: list[nn.Module] = []
        for index, (inputs, outputs) in enumerate(zip(widths, widths[1:], strict=False)):
            kernel, stride = (4, 2) if index < halvings else (3, 1)
            conv = Conv(inputs, outputs, kernel, stride, 1)
            layers += [spectral_norm(conv), nn.LeakyReLU(0.2)]
        super().__init__(*layers, spectral_norm(nn.Conv2d(widths[-1], 1, 3, padding=1)))
