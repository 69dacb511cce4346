"""The e4e and FSE encoders. Both give offsets from the generator's mean code."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.config.networks import EncoderConfig, GeneratorConfig
from latentia.networks.backbones import Backbone, plain_branch
from latentia.networks.layers import EqualisedLinear


class RowHead(nn.Module):
    """Halves a map down to one pixel, and reads one row of the code from it."""

    def __init__(self, width: int, side: int, latent_size: int) -> None:
        super().__init__()
        halvings = max((side - 1).bit_length(), 1)
        self.convs = nn.ModuleList(nn.Conv2d(width, width, 3, 2, 1) for _ in range(halvings))
        self.linear = EqualisedLinear(width, latent_size)
        # A head that has not joined the training yet then adds nothing.
        nn.init.zeros_(self.linear.weight)

    def forward(self, x: Tensor) -> Tensor:
        for conv in self.convs:
            x = F.leaky_relu(conv(x), 0.01)
        return self.linear(x.flatten(1))


class E4eEncoder(nn.Module):
    """A feature pyramid with one head per row (Tov et al., 2021).

    Head 0 gives a vector for all rows, and every other head its own row's offset from that.

    Attributes:
        active_rows: Training lets the heads join one by one; later rows equal row 0.
    """

    def __init__(self, config: EncoderConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.backbone = Backbone(config, gated=True)
        _, fine, middle, width = config.widths
        self.laterals = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in (middle, fine))
        self.levels = [(row >= 3) + (row >= 7) for row in range(generator.rows)]
        self.heads = nn.ModuleList(
            RowHead(width, config.input_size // 16 << level, generator.latent_size)
            for level in self.levels
        )
        self.active_rows = generator.rows

    def forward(self, images: Tensor) -> tuple[Tensor, None]:
        _, fine, middle, coarse = self.backbone(images)
        pyramid = [coarse]
        for lateral, x in zip(self.laterals, (middle, fine), strict=True):
            above = F.interpolate(pyramid[-1], x.shape[2:], mode="bilinear", align_corners=True)
            pyramid.append(above + lateral(x))
        rows = [self.heads[0](coarse)] * len(self.heads)
        for row in range(1, self.active_rows):
            rows[row] = rows[0] + self.heads[row](pyramid[self.levels[row]])
        return torch.stack(rows, 1), None


class FseEncoder(nn.Module):
    """Linear heads on pooled stages, and a feature map beside the code (Yao et al., 2022)."""

    def __init__(self, config: EncoderConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.config, self.rows = config, generator.rows
        self.backbone = Backbone(config, gated=False)
        pooled = sum(config.widths) * config.pooled_size**2
        self.bottleneck = nn.Linear(pooled, config.bottleneck) if config.bottleneck else None
        self.heads = nn.Linear(config.bottleneck or pooled, generator.rows * generator.latent_size)
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)
        width, _ = generator.layer_shape(config.feature_layer)
        channels, self.side, _ = config.feature_shape(generator)
        stride = 2 if config.input_size // 2 >> config.feature_stage > self.side else 1
        inputs = config.widths[config.feature_stage]
        self.feature = plain_branch(inputs, width, channels, stride)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone(images)
        pooled = [F.adaptive_avg_pool2d(x, self.config.pooled_size) for x in maps]
        x = torch.cat(pooled, 1).flatten(1)
        rows = self.heads(self.bottleneck(x) if self.bottleneck else x).unflatten(
            1, (self.rows, -1)
        )
        return rows, F.adaptive_avg_pool2d(self.feature(maps[self.config.feature_stage]), self.side)


class Subspace(nn.Module):
    """The part of a layer's output that FSE's feature map replaces: all, or a learnt part."""

    def __init__(self, config: EncoderConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.squeeze: nn.Module = nn.Identity()
        self.expand: nn.Module = nn.Identity()
        if channels := config.detail_channels:
            width, _ = generator.layer_shape(config.feature_layer)
            kernel, stride, padding = (4, 2, 1) if config.detail_halved else (1, 1, 0)
            self.squeeze = nn.Conv2d(width, channels, kernel, stride, padding, bias=False)
            self.expand = nn.ConvTranspose2d(channels, width, kernel, stride, padding, bias=False)
            # They start as an orthogonal projection of smooth patterns.
            taps = torch.tensor([1.0, 3.0, 3.0, 1.0]) / 20**0.5 if stride == 2 else torch.ones(1)
            basis = nn.init.orthogonal_(torch.empty(channels, width))
            with torch.no_grad():
                for conv in (self.squeeze, self.expand):
                    conv.weight.copy_(basis[..., None, None] * torch.outer(taps, taps))
