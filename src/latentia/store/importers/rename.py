"""From foreign tensor names to ours."""

import re
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from latentia.config.networks import Card, GeneratorConfig, ModelConfig
from latentia.models.build import build_model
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


def assemble_generator(state: State, clamp: float | None) -> StyleGAN2:
    """A generator from tensors that have our names. Its sizes come from their shapes."""
    levels = count(state, r"synthesis\.rgbs\.\d+\.weight")
    embed = state.get("mapping.embed.weight")
    shape = GeneratorConfig(
        widths=tuple(
            state[f"synthesis.layers.{2 * level}.bias"].numel() for level in range(levels)
        ),
        latent_size=state["synthesis.layers.0.affine.weight"].shape[1],
        mapping_layers=count(state, r"mapping\.layers\.\d+\.weight"),
        classes=0 if embed is None else embed.shape[1],
        clamp=clamp,
    )
    config = ModelConfig(generator=shape, card=Card(description="An imported StyleGAN2 generator."))
    with torch.device("meta"):
        wanted = StyleGAN2(config).state_dict()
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


def _reshaped(tensor: Tensor, like: Tensor) -> Tensor:
    return tensor.reshape(like.shape) if tensor.squeeze().shape == like.squeeze().shape else tensor
