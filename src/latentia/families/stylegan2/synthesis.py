"""StyleGAN2's synthesis network, for every size and checkpoint family."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

import torch
from torch import Tensor, nn

from latentia.families.stylegan2.config import GeneratorConfig
from latentia.networks.fast.conv import convolve
from latentia.networks.fast.gradients import rectified
from latentia.networks.fast.packing import applies, is_lowered, prepared
from latentia.networks.fast.strips import (
    LoweredStrips,
    Strips,
    StyledStrips,
    doubled,
    joined,
    tapped,
)
from latentia.networks.layers import GAIN, EqualisedLinear, blur, limit, upsample


@dataclass(frozen=True)
class PartialSynthesis:
    """A synthesis that has run up to `layer`: that layer's output, and the RGB sum so far."""

    latent: Tensor
    layer: int
    features: Tensor
    image: Tensor


# What to add to a layer's stored kernel for each image, (B, outputs, inputs, k, k).
Offsets = Mapping[nn.Module, Tensor]
_LARGE = 8192
# The first layer of 64 px. Those before it cost little, and their errors would grow the most.
_FIRST_LOWERED = 7


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)[..., None, None]


def _convolve(x: Tensor, weight: Tensor, doubles: bool = False) -> Tensor:
    """With one kernel for the batch, or one for each image."""
    if weight.ndim == 5:
        return torch.cat(
            [_convolve(a, b, doubles) for a, b in zip(x.split(1), weight, strict=True)]
        )
    if doubles:
        return convolve(x, weight.transpose(0, 1), stride=2, transposed=True)
    return convolve(x, weight, padding=weight.shape[-1] // 2)


class StyledLayer(nn.Module):
    """A modulated 3×3 convolution with noise, bias and activation.

    Scaling the activations before and after one shared kernel equals scaling a kernel per
    image, and needs no grouped convolution.
    """

    noise: Tensor

    def __init__(self, config: GeneratorConfig, index: int) -> None:
        super().__init__()
        inputs, _ = config.layer_shape(max(index - 1, 0))
        outputs, self.side = config.layer_shape(index)
        self.affine = EqualisedLinear(config.latent_size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.noise_strength = nn.Parameter(torch.zeros(())) if config.noise else None
        if config.noise:
            self.register_buffer("noise", torch.randn(self.side, self.side))
        self.doubles = index % 2 == 1
        self.clamp = config.clamp
        # On wide layers, Winograd's convolution in float32 beats the direct one in bfloat16.
        self._lowers = index >= _FIRST_LOWERED and (self.doubles or outputs < 256)

    def forward(self, x: Tensor, w: Tensor, fresh_noise: bool, offsets: Offsets) -> Tensor:
        weight = self.weight + offsets[self] if self in offsets else self.weight
        weight = weight / math.sqrt(self.weight[0].numel())
        with torch.autocast(x.device.type, enabled=False):
            style = self.affine(w.float())
            energy = style.square()[:, None] @ weight.square().sum((-2, -1)).mT
            demodulation = (energy[:, 0] + 1e-8).rsqrt()
        x = _convolve(x * _per_channel(style, x), weight.to(x.dtype), self.doubles)
        if self.doubles:
            x = blur(x, 1, gain=4)
        # The activation's gain goes into the small factors, which spares a pass over the map.
        bias, demodulation = (_per_channel(GAIN * y, x) for y in (self.bias, demodulation))
        noise = None
        if self.noise_strength is not None:
            noise = torch.randn_like(x[:, :1]) if fresh_noise else self.noise
            noise = (noise * (GAIN * self.noise_strength)).to(x.dtype)
        return limit(rectified(x, demodulation, bias, noise), self.clamp)

    def stream(self, strips: Strips, w: Tensor) -> Strips:
        """`forward` for one image, on the fast path."""
        kind = LoweredStrips if self._lowers and is_lowered() else StyledStrips

        def prepare() -> StyledStrips | LoweredStrips:
            return kind(self.weight / math.sqrt(self.weight[0].numel()), self.side, self.doubles)

        noise = None if self.noise_strength is None else self.noise * self.noise_strength
        layer = prepared(self, self.weight, prepare, kind)
        return layer(strips, self.affine(w), self.bias, noise, self.clamp)


class RgbLayer(nn.Module):
    """A modulated 1×1 convolution to three channels, without demodulation."""

    def __init__(self, config: GeneratorConfig, width: int) -> None:
        super().__init__()
        self.affine = EqualisedLinear(config.latent_size, width, bias=1.0)
        self.weight = nn.Parameter(torch.randn(3, width))
        self.bias = nn.Parameter(torch.zeros(3))
        self.clamp = config.clamp

    def forward(self, x: Tensor, w: Tensor, offsets: Offsets) -> Tensor:
        weight = self.weight + offsets[self][..., 0, 0] if self in offsets else self.weight
        kernels = weight * (self.affine(w) / math.sqrt(x.shape[1]))[:, None]
        # With the channels last, so is the gradient. Mixed layouts are many times slower.
        pixels = x.movedim(1, 3).flatten(1, 2) @ kernels.mT.to(x.dtype).contiguous()
        return self.finish(pixels.unflatten(1, x.shape[2:]).movedim(3, 1).float())

    def finish(self, pixels: Tensor) -> Tensor:
        return limit(pixels + self.bias[:, None, None], self.clamp)

    def tap(self, strips: Strips, w: Tensor, pixels: list[Tensor]) -> Strips:
        return tapped(
            strips, self.weight * self.affine(w) / math.sqrt(self.weight.shape[1]), pixels
        )


class Synthesis(nn.Module):
    """W+ codes to images. Styled layer j reads row j; an RGB layer follows each even one."""

    compiled_methods = ("forward", "finish")

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.constant = nn.Parameter(torch.randn(config.widths[0], 4, 4))
        self.layers = nn.ModuleList(StyledLayer(config, j) for j in range(config.rows - 1))
        self.rgbs = nn.ModuleList(RgbLayer(config, width) for width in config.widths)
        # Small networks gain more from working on a whole batch at once.
        shapes = map(config.layer_shape, range(config.rows - 1))
        self.large = max(width * side for width, side in shapes) >= _LARGE

    def forward(
        self, latent: Tensor, *, fresh_noise: bool = False, offsets: Offsets | None = None
    ) -> Tensor:
        """Synthesise unclipped images from codes, (B, rows, latent_size).

        Args:
            fresh_noise: Draw the noise maps, as training does, rather than use the stored ones.
        """
        return self._advance(self._blank(latent), None, fresh_noise, offsets).image

    def repeated(self, latent: Tensor) -> Tensor:
        """`forward`, but the last images are kept for a call with the same codes and weights."""
        weights = [*self.parameters(), *self.buffers()]
        if not latent.numel() or self._watched() or not applies((latent, *weights)):
            return self(latent)
        state = is_lowered(), torch.stack([x.sum() for x in weights]).tolist()
        return prepared(self, latent, lambda: self(latent), state)

    def until(self, latent: Tensor, layer: int) -> PartialSynthesis:
        """Stop after one styled layer, and its RGB layer if it has one."""
        return self._advance(self._blank(latent), layer)

    def finish(
        self, partial: PartialSynthesis, added: Tensor | float = 0.0, stop: int | None = None
    ) -> Tensor:
        """Run the remaining layers, or those up to `stop`, on `partial`'s features plus `added`."""
        changed = replace(partial, features=partial.features + added)
        return self._advance(changed, stop).image

    def last_levels(self, count: int) -> nn.ModuleList:
        """The layers of the `count` largest sizes."""
        return nn.ModuleList([self.layers[-2 * count :], self.rgbs[-count:]])

    def _blank(self, latent: Tensor) -> PartialSynthesis:
        x = self.constant.expand(len(latent), -1, -1, -1)
        return PartialSynthesis(
            latent, -1, x.contiguous(memory_format=torch.channels_last), x[:, :0]
        )

    def _advance(
        self,
        partial: PartialSynthesis,
        stop: int | None,
        fresh_noise: bool = False,
        offsets: Offsets | None = None,
    ) -> PartialSynthesis:
        """Run up to the layer `stop`, or to the end."""
        last = len(self.layers) - 1 if stop is None else stop
        latent, x, image, offsets = partial.latent, partial.features, partial.image, offsets or {}
        usual = (
            self.large
            and 0 < len(x) == len(latent)
            and not (fresh_noise or offsets or self._watched())
        )
        if usual and applies(chain((latent, x, image), self.parameters(), self.buffers())):
            return self._stream(partial, last, keep=stop is not None)
        lowered = x.is_cpu and is_lowered()
        for j in range(partial.layer + 1, last + 1):
            x = x.bfloat16() if lowered and j >= _FIRST_LOWERED else x
            x = self.layers[j](x, latent[:, j], fresh_noise, offsets)
            if j % 2 == 0:
                rgb = self.rgbs[j // 2](x, latent[:, j + 1], offsets)
                with torch.autocast(x.device.type, enabled=False):
                    image = upsample(image) + rgb if j else rgb
        return PartialSynthesis(latent, last, x.float() if lowered and stop else x, image)

    def _watched(self) -> bool:
        """The fast path calls no layer, so someone's hook on one would never run."""
        return any(x._forward_hooks or x._forward_pre_hooks for x in chain(self.layers, self.rgbs))

    def _stream(self, partial: PartialSynthesis, last: int, keep: bool) -> PartialSynthesis:
        """`_advance` on the fast path. Unless told to `keep` them, it returns no features."""
        features, images, steps = [], [], range(partial.layer + 1, last + 1)
        layers, rgbs = cast(list[StyledLayer], self.layers), cast(list[RgbLayer], self.rgbs)
        for w, x, image in zip(
            partial.latent, partial.features, partial.image.split(1), strict=True
        ):
            strips: Strips = iter([(x.permute(1, 2, 0), x.new_ones(len(x)))])
            pixels: dict[int, list[Tensor]] = {j // 2: [] for j in steps if j % 2 == 0}
            for j in steps:
                strips = layers[j].stream(strips, w[j])
                if j % 2 == 0:
                    strips = rgbs[j // 2].tap(strips, w[j + 1], pixels[j // 2])
            kept = None if keep else 0
            features.append(joined(strip[..., :kept] * factor[:kept] for strip, factor in strips))
            for level, parts in pixels.items():
                rgb = rgbs[level].finish(joined(parts))
                image = rgb.add_(doubled(image)) if level else rgb
            images.append(image)
        return PartialSynthesis(partial.latent, last, torch.cat(features), torch.cat(images))
