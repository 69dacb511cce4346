"""StyleGAN2's synthesis network, for every size and checkpoint family."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.config.networks import GeneratorConfig
from latentia.networks.layers import EqualisedLinear, activate, blur, limit, upsample


@dataclass(frozen=True)
class Draft:
    """A synthesis that has run up to `layer`: that layer's output, and the RGB sum so far."""

    latent: Tensor
    layer: int
    features: Tensor
    image: Tensor


# What to add to a layer's stored kernel for each image, (B, outputs, inputs, k, k).
Offsets = Mapping[nn.Module, Tensor]


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)[..., None, None]


def _convolve(x: Tensor, weight: Tensor, doubles: bool = False) -> Tensor:
    """With one kernel for the batch, or one for each image."""
    if weight.ndim == 5:
        return torch.cat(
            [_convolve(a, b, doubles) for a, b in zip(x.split(1), weight, strict=True)]
        )
    if doubles:
        return F.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
    return F.conv2d(x, weight, padding=weight.shape[-1] // 2)


class StyledLayer(nn.Module):
    """A modulated 3×3 convolution with noise, bias and activation.

    Scaling the activations before and after one shared kernel equals scaling a kernel per
    image, and needs no grouped convolution.
    """

    noise: Tensor

    def __init__(self, config: GeneratorConfig, index: int) -> None:
        super().__init__()
        inputs, _ = config.layer_shape(max(index - 1, 0))
        outputs, side = config.layer_shape(index)
        self.affine = EqualisedLinear(config.latent_size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.noise_strength = nn.Parameter(torch.zeros(())) if config.noise else None
        if config.noise:
            self.register_buffer("noise", torch.randn(side, side))
        self.doubles = index % 2 == 1
        self.clamp = config.clamp

    def forward(self, x: Tensor, w: Tensor, fresh_noise: bool, offsets: Offsets) -> Tensor:
        weight = self.weight + offsets[self] if self in offsets else self.weight
        weight = weight / math.sqrt(self.weight[0].numel())
        with torch.autocast(x.device.type, enabled=False):
            style = self.affine(w.float())
            energy = style.square()[:, None] @ weight.square().sum((-2, -1)).mT
            demodulation = (energy[:, 0] + 1e-8).rsqrt()
        x = _convolve(x * _per_channel(style, x), weight, self.doubles)
        if self.doubles:
            x = blur(x, 1, gain=4)
        x = torch.addcmul(_per_channel(self.bias, x), x, _per_channel(demodulation, x))
        if self.noise_strength is not None:
            noise = torch.randn_like(x[:, :1]) if fresh_noise else self.noise
            x = x + (noise * self.noise_strength).to(x.dtype)
        return activate(x, self.clamp)


class RgbLayer(nn.Module):
    """A modulated 1×1 convolution to three channels, without demodulation."""

    def __init__(self, config: GeneratorConfig, width: int) -> None:
        super().__init__()
        self.affine = EqualisedLinear(config.latent_size, width, bias=1.0)
        self.weight = nn.Parameter(torch.randn(3, width))
        self.bias = nn.Parameter(torch.zeros(3))
        self.clamp = config.clamp

    def forward(self, x: Tensor, w: Tensor, offsets: Offsets) -> Tensor:
        weight = self.weight[..., None, None]
        weight = (weight + offsets[self] if self in offsets else weight) / math.sqrt(x.shape[1])
        pixels = _convolve(x * _per_channel(self.affine(w), x), weight)
        return limit(pixels.float() + self.bias[:, None, None], self.clamp)


class Synthesis(nn.Module):
    """W+ codes to images. Styled layer j reads row j; an RGB layer follows each even one."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.constant = nn.Parameter(torch.randn(config.widths[0], 4, 4))
        self.layers = nn.ModuleList(StyledLayer(config, j) for j in range(config.rows - 1))
        self.rgbs = nn.ModuleList(RgbLayer(config, width) for width in config.widths)

    def forward(
        self, latent: Tensor, *, fresh_noise: bool = False, offsets: Offsets | None = None
    ) -> Tensor:
        """Synthesise unclipped images from codes, (B, rows, latent_size).

        Args:
            fresh_noise: Draw the noise maps, as training does, rather than use the stored ones.
        """
        return self._advance(self._blank(latent), len(self.layers) - 1, fresh_noise, offsets).image

    def until(self, latent: Tensor, layer: int) -> Draft:
        """Stop after one styled layer, and its RGB layer if it has one."""
        return self._advance(self._blank(latent), layer)

    def finish(self, draft: Draft, added: Tensor | float = 0.0) -> Tensor:
        """Run the remaining layers, on the draft's features plus `added`."""
        changed = replace(draft, features=draft.features + added)
        return self._advance(changed, len(self.layers) - 1).image

    def _blank(self, latent: Tensor) -> Draft:
        x = self.constant.expand(len(latent), -1, -1, -1)
        return Draft(latent, -1, x.contiguous(memory_format=torch.channels_last), x[:, :0])

    def _advance(
        self, draft: Draft, last: int, fresh_noise: bool = False, offsets: Offsets | None = None
    ) -> Draft:
        latent, x, image, offsets = draft.latent, draft.features, draft.image, offsets or {}
        for j in range(draft.layer + 1, last + 1):
            x = self.layers[j](x, latent[:, j], fresh_noise, offsets)
            if j % 2 == 0:
                rgb = self.rgbs[j // 2](x, latent[:, j + 1], offsets)
                with torch.autocast(x.device.type, enabled=False):
                    image = upsample(image) + rgb if j else rgb
        return Draft(latent, last, x, image)
