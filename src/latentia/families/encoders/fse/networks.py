"""The part of a layer that FSE's feature map replaces."""

import torch
from torch import nn

from latentia.families.encoders.fse.config import FseConfig
from latentia.families.stylegan2.config import GeneratorConfig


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
