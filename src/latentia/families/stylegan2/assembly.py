"""A generator from foreign tensors that have been given our names."""

import re
from typing import Any

import torch
from torch import Tensor

from latentia.core.config import Card
from latentia.families.build import build_model, outline
from latentia.families.stylegan2.config import GeneratorConfig, StyleGanConfig
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, State, count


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
    config = StyleGanConfig(
        generator=shape, card=Card(description="An imported StyleGAN2 generator.")
    )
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
