"""FSE's encoder, and the part of a layer that its feature map replaces."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.families.encoders.fse.config import FseConfig
from latentia.families.encoders.networks import new_backbone
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.backbones import plain_branch
from latentia.networks.layers import zeroed


class FseEncoder(nn.Module):
    """Linear heads on pooled stages, and a feature map beside the code (Yao et al., 2022)."""

    compiled_methods = ("forward",)

    def __init__(self, config: FseConfig, generator: GeneratorConfig) -> None:
        super().__init__()
        self.config, self.rows = config, generator.rows
        self.backbone = new_backbone(config, style="iresnet")
        pooled = sum(config.widths) * config.pooled_size**2
        self.bottleneck = nn.Linear(pooled, config.bottleneck) if config.bottleneck else None
        self.heads = nn.Linear(config.bottleneck or pooled, generator.rows * generator.latent_size)
        zeroed(self.heads)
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

    def __init__(self, config: FseConfig, generator: GeneratorConfig) -> None:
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
