"""Small networks that exist only to train others."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm


class PatchCritic(nn.Sequential):
    """Spectrally normalised convolutions that judge the patches of a feature map.

    The first `halvings` layers halve the map; `widths` starts with the input's.
    """

    def __init__(self, widths: Sequence[int], halvings: int) -> None:
        layers: list[nn.Module] = []
        for index, (inputs, outputs) in enumerate(zip(widths, widths[1:], strict=False)):
            kernel, stride = (4, 2) if index < halvings else (3, 1)
            conv = nn.Conv2d(inputs, outputs, kernel, stride, 1)
            layers += [spectral_norm(conv), nn.LeakyReLU(0.2)]
        super().__init__(*layers, spectral_norm(nn.Conv2d(widths[-1], 1, 3, padding=1)))


class FeatureCritics(nn.Module):
    """One patch critic on the pixels, and one on each of three ResNet-18 maps."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels = PatchCritic((3, 32, 64, 128), halvings=3)
        self.maps = nn.ModuleList(
            [
                PatchCritic((64, 96, 128), halvings=2),
                PatchCritic((128, 128, 128), halvings=1),
                PatchCritic((256, 128, 128), halvings=0),
            ]
        )

    def forward(self, images: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
        # The maps have unit length per position; the critics want unit variance per channel.
        scaled = [x * x.shape[1] ** 0.5 for x in maps[1:]]
        logits = [critic(x) for critic, x in zip(self.maps, scaled, strict=True)]
        return [x.float() for x in (self.pixels(images * 2), *logits)]


class Guide(nn.Sequential):
    """Encodes images to standardised vectors, to show a young generator where images lie."""

    def __init__(self, size: int, latent_size: int) -> None:
        layers: list[nn.Module] = []
        inputs = 3
        for level in range(size.bit_length() - 3):
            width = min(32 << level, 256)
            conv = nn.Conv2d(inputs, width, 4, 2, 1, bias=False)
            layers += [conv, nn.BatchNorm2d(width), nn.LeakyReLU(0.2)]
            inputs = width
        head = nn.Linear(inputs * 16, latent_size)
        super().__init__(*layers, nn.Flatten(), head, nn.BatchNorm1d(latent_size, affine=False))


class LatentCritic(nn.Sequential):
    """e4e's discriminator between mapped codes and an encoder's rows."""

    def __init__(self, size: int) -> None:
        hidden = [layer for _ in range(3) for layer in (nn.Linear(size, size), nn.LeakyReLU(0.2))]
        super().__init__(*hidden, nn.Linear(size, 1))
