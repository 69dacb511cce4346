"""Networks that read a W+ code from images, as an offset from where the code starts."""

from collections.abc import Sequence
from math import prod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.families.encoders.config import EncoderConfig, FeatureStyleConfig
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.backbones import Backbone, plain_branch
from latentia.networks.fast.conv import Conv3
from latentia.networks.layers import EqualisedLinear, average_pool, keep_variance, stretch, zeroed


def new_backbone(
    config: EncoderConfig,
    channels: int = 3,
    stages: int = 4,
    style: str = "ir-se",
    strides: Sequence[int] = (2, 2, 2, 2),
    stem_stride: int = 1,
) -> Backbone:
    style = "resnet" if config.resnet else style
    widths = config.widths[:stages]
    return Backbone(style, channels, config.stem_width, widths, config.depths, strides, stem_stride)


class Halver(nn.Module):
    """Strided convolutions from a map of one side down to another."""

    def __init__(self, width: int, side: int, goal: int) -> None:
        super().__init__()
        halvings = ((side - 1) // goal).bit_length()
        self.convs = nn.ModuleList(
            Conv3(width, width, 2 if halvings else 1, bias=True) for _ in range(max(halvings, 1))
        )
        keep_variance(self)

    def forward(self, x: Tensor) -> Tensor:
        for conv in self.convs:
            x = F.leaky_relu(conv(x), 0.01)
        return x


class RowHead(Halver):
    """Halves a map down to one pixel, and reads one row of the code from it."""

    def __init__(self, width: int, side: int, latent_size: int) -> None:
        super().__init__(width, side, 1)
        self.linear = zeroed(EqualisedLinear(width, latent_size))

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(super().forward(x).flatten(1))


class Pyramid(nn.Module):
    """pSp's feature pyramid: a map for each row, coarse for the early rows and fine for the late.

    Attributes:
        sides: The width of each row's map.
    """

    def __init__(
        self, config: EncoderConfig, rows: int, channels: int = 3, flat: bool = False
    ) -> None:
        """With `flat`, every row gets the coarse map."""
        super().__init__()
        self.backbone = new_backbone(config, channels)
        _, fine, middle, width = config.widths
        finer = () if flat else (middle, fine)
        self.laterals = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in finer)
        self.levels = [0 if flat else (row >= 3) + (row >= 7) for row in range(rows)]
        self.sides = [config.input_size // 16 << level for level in self.levels]

    def spread(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """From the backbone's maps to each row's."""
        pyramid = [maps[-1]]
        for lateral, x in zip(self.laterals, maps[-2::-1], strict=False):
            pyramid.append(stretch(pyramid[-1], x.shape[2:], corners=True) + lateral(x))
        return [pyramid[level] for level in self.levels]


class RowEncoder(Pyramid):
    """One head for each row: pSp (Richardson et al., 2021), e4e (Tov et al., 2021) and ReStyle.

    In a progressive one, head 0 gives a vector for all rows, and every other head its own row's
    offset from that.

    Attributes:
        active_rows: Training lets a progressive one's heads join one by one.
    """

    compiled_methods = ("forward",)

    def __init__(
        self,
        config: EncoderConfig,
        generator: GeneratorConfig,
        channels: int = 3,
        flat: bool = False,
    ) -> None:
        super().__init__(config, generator.rows, channels, flat)
        self.heads = nn.ModuleList(
            RowHead(config.widths[-1], side, generator.latent_size) for side in self.sides
        )
        self.progressive, self.active_rows = config.progressive, generator.rows

    def forward(self, images: Tensor) -> Tensor:
        return self.from_maps(self.backbone(images))

    def from_maps(self, maps: Sequence[Tensor]) -> Tensor:
        maps = self.spread(maps)
        rows = [self.heads[0](maps[0])] * len(maps)
        for row in range(1, self.active_rows):
            own = self.heads[row](maps[row])
            rows[row] = rows[0] + own if self.progressive else own
        return torch.stack(rows, 1)


class FeatureStyleEncoder(nn.Module):
    """Linear heads on pooled stages, and a feature map beside the code (Yao et al., 2022)."""

    compiled_methods = ("forward",)

    def __init__(self, config: FeatureStyleConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.config, self.rows = config, generator.rows
        self.backbone = new_backbone(
            config, style="iresnet", strides=config.strides, stem_stride=config.stem_stride
        )
        pooled = sum(config.widths) * config.pooled_size**2
        self.bottleneck = nn.Linear(pooled, config.bottleneck) if config.bottleneck else None
        self.heads = nn.Linear(config.bottleneck or pooled, generator.rows * generator.latent_size)
        zeroed(self.heads)
        width, _ = generator.layer_shape(config.feature_layer)
        channels, self.side, _ = config.feature_shape(generator)
        shrinking = config.stem_stride * prod(config.strides[: config.feature_stage + 1])
        stride = 2 if config.input_size // shrinking > self.side else 1
        inputs = config.widths[config.feature_stage]
        self.feature = plain_branch(inputs, width, channels, stride)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone(images)
        pooled = [average_pool(x, self.config.pooled_size) for x in maps]
        x = torch.cat(pooled, 1).flatten(1)
        rows = self.heads(self.bottleneck(x) if self.bottleneck else x).unflatten(
            1, (self.rows, -1)
        )
        return rows, average_pool(self.feature(maps[self.config.feature_stage]), self.side)
