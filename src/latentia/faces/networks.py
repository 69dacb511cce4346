"""Small networks that read any aligned face. They ship trained, apart from any model."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.faces import landmarks
from latentia.faces.window import Window
from latentia.networks.filters import blur, masked_blur


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Halves a picture once for each width, then comes back up to `level`, where 0 is half size."""

    def __init__(self, widths: Sequence[int], level: int) -> None:
        super().__init__()
        self.down = nn.ModuleList([_conv(3, widths[0], 4, 2)])
        self.down.extend(nn.Sequential(_conv(a, b, 4, 2), _conv(b, b)) for a, b in pairwise(widths))
        steps = list(pairwise(widths[level:]))[::-1]
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in steps)
        self.up = nn.ModuleList(_conv(a, a) for a, _ in steps)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The last map, and the coarsest."""
        maps = []
        for down in self.down:
            maps.append(x := down(x))
        for narrow, up, skipped in zip(self.narrow, self.up, maps[-2::-1], strict=False):
            x = up(skipped + F.interpolate(narrow(x), scale_factor=2.0))
        return x, maps[-1]


def _standardised(images: Tensor) -> tuple[Tensor, Tensor]:
    """Images without their exposure and colour cast, and the contrast that they had."""
    centred = images - images.mean((2, 3), keepdim=True)
    contrast = centred.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02
    return (centred / contrast).contiguous(memory_format=torch.channels_last), contrast


class Heatmaps(nn.Conv2d):
    """Each point is the mean place under a softmax (integral regression; Sun et al., 2018)."""

    def locate(self, features: Tensor, window: Window) -> tuple[Tensor, Tensor]:
        """Points, (B, N, 2), and their variances, (B, N)."""
        shares = self(features).flatten(2).softmax(2)
        places = window.resized(features.shape[-1]).grid().to(shares).flatten(0, 1)
        points = shares @ places
        return points, shares @ places.square().sum(1) - points.square().sum(2)


class FaceParser(nn.Module):
    """Landmarks, FFHQ's square, masks of the visible face and of its hair, and a verdict."""

    window = Window(0.0, 0.0, 2.3, 128, 128)

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet((16, 40, 64, 96, 112), level=1)
        # The last four are the eyes and mouth corners, where FFHQ's own detector would put them.
        self.points = Heatmaps(40, landmarks.COUNT + 4, 1)
        self.masks = nn.Sequential(nn.Conv2d(40, 8, 3, padding=1), nn.PixelShuffle(2))
        self.verdict = nn.Linear(112, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Points, their variances, the masks' logits, an upright face's logit, and features."""
        features, coarse = self.body(_standardised(images)[0])
        verdict = self.verdict(coarse.mean((2, 3)))[:, 0]
        return *self.points.locate(features, self.window), self.masks(features), verdict, features


class LipFinder(nn.Module):
    """The lips' landmarks from a close-up, relative to its centre."""

    window = Window(0.0, 0.0, 0.84, 96, 64)

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet((16, 32, 56, 80), level=1)
        self.points = Heatmaps(32, 40, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.points.locate(self.body(_standardised(images)[0])[0], self.window)


class HairFinder(nn.Module):
    """The logits of the face's own hair, without hats or the hair of others."""

    window = Window(0.0, 0.0, 2.875, 160, 160)

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet((16, 40, 64, 96, 112), level=0)
        self.head = nn.Sequential(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(_standardised(images)[0])[0])


class GlassesRemover(nn.Module):
    """The eyes without glasses. It learnt from drawn frames, and then against critics."""

    window = Window(0.0, -0.015625, 1.5, 192, 96)

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet((24, 40, 64, 96), level=0)
        self.head = nn.Sequential(nn.Conv2d(24, 28, 3, padding=1), nn.PixelShuffle(2))
        self.verdict = nn.Linear(96, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The bare face, the logits of the frames' mask, and the logit that glasses are worn."""
        x, contrast = _standardised(images)
        features, coarse = self.body(x)
        frames, fill, tone = self.head(features).split((1, 3, 3), 1)
        # Frames are replaced outright. Shadows, tint and glare only need a change of tone.
        seen = images + 0.2 * contrast * tone
        behind = images.mean((2, 3), keepdim=True) + contrast * fill
        # The fill is shifted to meet its surroundings without a seam.
        mask = frames.sigmoid()
        behind = behind + masked_blur(seen - behind, (1 - mask.detach()) ** 6, 3.0)
        return seen.lerp(behind, mask), frames, self.verdict(coarse.mean((2, 3)))[:, 0]


class Retoucher(nn.Module):
    """Makes a painted expression more like a real one, by a gain on each pixel.

    It draws nothing of its own, so the picture stays as sharp as it was.
    """

    window = Window(0.0, 0.3125, 1.0, 128, 128)

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet((24, 40, 64, 96), level=0)
        # For a mouth that closes, and one that opens: 2 × 2 brightnesses, and two hues.
        self.head = nn.Conv2d(24, 2 * 6, 3, padding=1)
        for x in self.head.parameters():
            nn.init.zeros_(x)

    def forward(self, images: Tensor, opens: Tensor) -> Tensor:
        """The logarithm of the gain, (B, 3, H, W)."""
        closed, opened = self.head(self.body(_standardised(images)[0])[0]).chunk(2, 1)
        light, hues = opened.where(opens.view(-1, 1, 1, 1), closed).split((4, 2), 1)
        light = blur(F.pixel_shuffle(light, 2), 0.7)
        red, blue = F.interpolate(blur(hues, 1.0), scale_factor=2.0, mode="bilinear").chunk(2, 1)
        gain = 0.2 * light + 0.04 * torch.cat((red, -0.6 * red - 0.2 * blue, blue), 1)
        return gain * self.window.vignette(0.08)


class AgeProbe(nn.Linear):
    """The logits that a face is an adult's, and that it is old enough to have teeth."""

    def __init__(self) -> None:
        super().__init__(2 * landmarks.COUNT + 40 * 8 * 8, 2)

    @staticmethod
    def signs(points: Tensor, features: Tensor) -> Tensor:
        """A face's proportions and the parser's features of its middle, the same if mirrored."""
        centred = points - points.mean(0)
        proportions = (centred + landmarks.mirrored(centred)).flatten()
        middle = F.avg_pool2d(features[..., 8:24, 8:24], 2).mean(0)
        return torch.cat((proportions / proportions.norm(), middle.flatten()))
