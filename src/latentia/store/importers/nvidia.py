"""Networks in the layout of NVIDIA's stylegan2-ada-pytorch."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from latentia.config.networks import DiscriminatorConfig
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.discriminator import Discriminator
from latentia.store.importers.rename import Rule, State, assemble_generator, count, rename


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


def state_of(module: Mapping[str, Any]) -> State:
    """The state dict of a pickled module."""
    state = {k: v for k, v in (module["_parameters"] | module["_buffers"]).items() if v is not None}
    for name, child in module["_modules"].items():
        if child is not None:
            state |= {f"{name}.{key}": tensor for key, tensor in state_of(child).items()}
    return state


def pickled_generator(module: Mapping[str, Any]) -> StyleGAN2:
    first = module["_modules"]["synthesis"]["_modules"]["b4"]["_modules"]["conv1"]
    return generator(state_of(module), first["conv_clamp"])


def generator(state: Mapping[str, Tensor], clamp: float | None) -> StyleGAN2:
    ours = {k.removesuffix("_const"): v for k, v in rename(state, _GENERATOR).items()}
    return assemble_generator(ours, clamp)


def discriminator(
    state: Mapping[str, Tensor], clamp: float | None, group_size: int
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
        group_size=group_size,
        classes=0 if embed is None else embed.shape[1],
        label_size=len(ours["out.bias"]),
        label_layers=max(count(ours, r"mapping\.layers\.\d+\.weight"), 1),
        clamp=clamp,
    )
    network = Discriminator(config)
    network.load_state_dict(ours)
    return network
