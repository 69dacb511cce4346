"""The convolutional autoencoder of the Gaussian-regulariser paper (Appendix B).

Maps are flattened with their channels last, as they lie in memory.
"""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from latentia.networks.fast.conv import Conv, Doubling
from latentia.networks.layers import BatchNorm


def _normalised(conv: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [conv, BatchNorm(conv.out_channels), nn.LeakyReLU(0.2)]


class VectorEncoder(nn.Module):
    """Halves a picture once for each width, down to `side`, and reads `outputs` values."""

    def __init__(self, channels: int, widths: Sequence[int], side: int, outputs: int) -> None:
        super().__init__()
        convs = (Conv(a, b, 4, 2, 1, bias=False) for a, b in pairwise((channels, *widths)))
        self.body = nn.Sequential(*(layer for conv in convs for layer in _normalised(conv)))
        self.head = nn.Linear(widths[-1] * side**2, outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images).movedim(1, 3).flatten(1))


class VectorDecoder(nn.Module):
    """The encoder's mirror image."""

    def __init__(self, channels: int, widths: Sequence[int], side: int, inputs: int) -> None:
        super().__init__()
        self.start = (side, side, widths[-1])
        self.head = nn.Linear(inputs, widths[-1] * side**2)
        convs = (Doubling(a, b, bias=False) for a, b in pairwise(widths[::-1]))
        self.body = nn.Sequential(
            nn.LeakyReLU(0.2),
            *(layer for conv in convs for layer in _normalised(conv)),
            Doubling(widths[0], channels),
        )

    def forward(self, latent: Tensor) -> Tensor:
        return self.body(self.head(latent).unflatten(1, self.start).movedim(3, 1))
