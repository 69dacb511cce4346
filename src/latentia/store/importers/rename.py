"""From foreign tensor names to ours."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from latentia.config.networks import Card, GeneratorConfig, ModelConfig
from latentia.models.build import build_model, outline
from latentia.models.stylegan2 import StyleGAN2

State = dict[str, Tensor]
# A pattern for the start of a name, and what replaces it. None drops the tensor.
Rule = tuple[str, str | Callable[[re.Match[str]], str] | None]


class LayoutError(Exception):
    """A checkpoint is not what its importer needs. The caller adds the file's name."""


def rename(state: Mapping[str, Tensor], rules: Sequence[Rule]) -> State:
    """Apply the first rule that matches each name. A tensor that none matches is an error."""
    renamed = {}
    for name, tensor in state.items():
        rule = next((rule for rule in rules if re.match(rule[0], name)), None)
        if rule is None:
            raise LayoutError(f"the tensor {name} is not part of any layout that Latentia knows")
        if rule[1] is not None:
            if not tensor.isfinite().all():
                raise LayoutError(f"the tensor {name} has NaN or infinite values; use another copy")
            renamed[re.sub(rule[0], rule[1], name, count=1)] = tensor
    return renamed


def count(state: Mapping[str, Tensor], pattern: str) -> int:
    return sum(re.fullmatch(pattern, name) is not None for name in state)


def assemble_generator(state: State, **settings: Any) -> StyleGAN2:
    """A generator from tensors that have our names, and the `settings` that they do not show."""
    height, width = state["synthesis.constant"].shape[-2:]
    if (height, width) != (4, 4):
        cause = "its pictures are not square" if height != width else "it is not StyleGAN2's"
        raise LayoutError(
            f"its generator starts from {height}x{width} values, so {cause}; "
            "Latentia reads those that start from 4x4"
        )
    levels = count(state, r"synthesis\.rgbs\.\d+\.weight")
    if count(state, r"synthesis\.layers\.\d+\.weight") != 2 * levels - 1:
        raise LayoutError(
            "its layers are not those of StyleGAN2's skip generator, or some are lost"
        )
    size, first = (
        state["synthesis.layers.0.affine.weight"].shape[1],
        state["mapping.layers.0.weight"],
    )
    label_size, classes = state.get("mapping.embed.weight", torch.empty(0, 0)).shape
    sizes: dict[str, Any] = {
        "z_size": first.shape[1] - label_size,
        "mapping_width": len(first),
        "label_size": label_size or size,
    }
    shape = GeneratorConfig(
        widths=tuple(
            state[f"synthesis.layers.{2 * level}.bias"].numel() for level in range(levels)
        ),
        latent_size=size,
        mapping_layers=count(state, r"mapping\.layers\.\d+\.weight"),
        classes=classes,
        noise="synthesis.layers.0.noise_strength" in state,
        **{name: value for name, value in sizes.items() if value != size} | settings,
    )
    if not shape.noise:
        state = {name: x for name, x in state.items() if not name.endswith(".noise")}
    if state["synthesis.rgbs.0.bias"].numel() == 1:
        state = {name: _coloured(name, x) for name, x in state.items()}
    config = ModelConfig(generator=shape, card=Card(description="An imported StyleGAN2 generator."))
    wanted = outline(config).state_dict()
    rng = torch.Generator().manual_seed(0)
    filled = {
        k: torch.randn(v.shape, generator=rng) for k, v in wanted.items() if k.endswith(".noise")
    }
    filled |= {"average": torch.zeros(shape.latent_size)} | state
    # The families differ only in axes of length one.
    model = build_model(config, {k: _reshaped(v, wanted[k]) for k, v in filled.items()})
    assert isinstance(model, StyleGAN2)
    if "average" not in state:
        model.measure_average()
    return model


def _coloured(name: str, tensor: Tensor) -> Tensor:
    """A grey generator draws the same in all three channels."""
    rgb = re.fullmatch(r"synthesis\.rgbs\.\d+\.(weight|bias)", name)
    return tensor.reshape(1, -1).repeat(3, 1) if rgb else tensor


def _reshaped(tensor: Tensor, like: Tensor) -> Tensor:
    return tensor.reshape(like.shape) if tensor.squeeze().shape == like.squeeze().shape else tensor
