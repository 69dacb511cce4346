"""Networks in the layout of NVIDIA's stylegan2-ada-pytorch."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from latentia.families.stylegan2.assembly import assemble_generator
from latentia.families.stylegan2.config import DiscriminatorConfig
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, Rule, State, count, rename

# A state dict does not say what its generator clamps at. NVIDIA's training uses this.
USUAL_CLAMP = 256
PACE = 0.01
Module = Mapping[str, Any]


def _level(resolution: str) -> int:
    return int(resolution).bit_length() - 3


_SHARED: list[Rule] = [
    (r".*\.resample_filter$", None),
    (r"mapping\.fc(\d+)", r"mapping.layers.\1"),
    (r"mapping\.embed", "mapping.embed"),
]
_GENERATOR: list[Rule] = [
    *_SHARED,
    (r"mapping\.w_avg", "average"),
    (r"synthesis\.b4\.const", "synthesis.constant"),
    (r"synthesis\.b(\d+)\.torgb", lambda m: f"synthesis.rgbs.{_level(m[1])}"),
    (
        r"synthesis\.b(\d+)\.conv([01])",
        lambda m: f"synthesis.layers.{2 * _level(m[1]) - 1 + int(m[2])}",
    ),
]


def _modules(module: Module, prefix: str = "") -> Iterator[tuple[str, Module]]:
    yield prefix, module
    for name, child in module["_modules"].items():
        if child is not None:
            yield from _modules(child, f"{prefix}{name}.")


def state_of(network: Module) -> State:
    """The state dict of a pickled network, as if its mapping layers had the usual pace."""
    state: State = {}
    for prefix, module in _modules(network):
        if module.get("activation", "linear") not in ("linear", "lrelu"):
            raise LayoutError(f"its activation is {module['activation']}, not StyleGAN2's")
        gain = module.get("bias_gain", PACE) / PACE if prefix.startswith("mapping.fc") else 1
        own = module["_parameters"] | module["_buffers"]
        state |= {
            prefix + name: x if gain == 1 else x * gain for name, x in own.items() if x is not None
        }
    return state


def _setting(network: Module, name: str) -> Any:
    return next((module[name] for _, module in _modules(network) if name in module), None)


def is_generator(state: Mapping[str, Any]) -> bool:
    return "synthesis.b4.const" in state or "synthesis.input.weight" in state


def any_generator(stored: Module, clamp: float | None = USUAL_CLAMP) -> StyleGAN2:
    """From a pickled network, or from a state dict and its presumed `clamp`."""
    if "_modules" in stored:
        return generator(state_of(stored), _setting(stored, "conv_clamp"))
    return generator(stored, clamp)


def generator(state: Mapping[str, Tensor], clamp: float | None, **shape: Any) -> StyleGAN2:
    if any(name.startswith(("synthesis.input.", "synthesis.L0_")) for name in state):
        raise LayoutError("it holds StyleGAN3, and Latentia reads only StyleGAN2")
    taps = torch.tensor([1.0, 3.0, 3.0, 1.0]) / 8
    for name, x in state.items():
        if name.endswith("resample_filter") and not (
            x.shape == (4, 4) and x.float().allclose(torch.outer(taps, taps))
        ):
            raise LayoutError("its resampling filter is not StyleGAN2's (1, 3, 3, 1)")
    ours = {k.removesuffix("_const"): v for k, v in rename(state, _GENERATOR).items()}
    return assemble_generator(ours, clamp=clamp, **shape)


def pickled_discriminator(network: Module) -> Discriminator:
    settings = (_setting(network, name) for name in ("conv_clamp", "group_size"))
    return discriminator(state_of(network), *settings)


def discriminator(
    state: Mapping[str, Tensor], clamp: float | None, group_size: int | None
) -> Discriminator:
    blocks = count(state, r"b\d+\.conv0\.weight")
    ours = rename(
        state,
        [
            *_SHARED,
            (r"b\d+\.fromrgb", "from_rgb"),
            (r"b4\.", ""),
            (r"b(\d+)", lambda m: f"blocks.{blocks - _level(m[1])}"),
        ],
    )
    widths = [len(ours[f"blocks.{block}.conv0.bias"]) for block in range(blocks)]
    embed = ours.get("mapping.embed.weight")
    config = DiscriminatorConfig(
        widths=(len(ours["conv.bias"]), *reversed(widths)),
        residual="blocks.0.skip.weight" in ours,
        # None makes any batch one group.
        group_size=group_size or 1024,
        classes=0 if embed is None else embed.shape[1],
        label_size=len(ours["out.bias"]),
        label_layers=max(count(ours, r"mapping\.layers\.\d+\.weight"), 1),
        clamp=clamp,
    )
    network = Discriminator(config)
    network.load_state_dict(ours)
    return network
