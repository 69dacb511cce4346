"""Generators in the layout of rosinality's stylegan2-pytorch."""

from collections.abc import Mapping

from torch import Tensor

from latentia.families.stylegan2.assembly import assemble_generator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import Rule, rename

_MODULES: list[Rule] = [
    (r".*\.kernel$", None),
    (r"style\.(\d+)", lambda m: f"mapping.layers.{int(m[1]) - 1}"),
    (r"input\.input", "synthesis.constant"),
    (r"conv1", "synthesis.layers.0"),
    (r"convs\.(\d+)", lambda m: f"synthesis.layers.{int(m[1]) + 1}"),
    (r"to_rgb1", "synthesis.rgbs.0"),
    (r"to_rgbs\.(\d+)", lambda m: f"synthesis.rgbs.{int(m[1]) + 1}"),
    (r"noises\.noise_(\d+)", r"synthesis.layers.\1.noise"),
]
_PARTS: list[Rule] = [
    (r"(.*)\.conv\.modulation", r"\1.affine"),
    (r"(.*)\.(conv|activate)\.", r"\1."),
    (r"(.*)\.noise\.weight", r"\1.noise_strength"),
    (r"", ""),
]


def generator(state: Mapping[str, Tensor], average: Tensor | None = None) -> StyleGAN2:
    ours = rename(rename(state, _MODULES), _PARTS)
    if average is not None:
        ours |= rename({"average": average.reshape(-1, average.shape[-1]).mean(0)}, _PARTS)
    return assemble_generator(ours)
