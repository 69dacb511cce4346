"""NVIDIA's pickles of the TensorFlow era, by way of the later layout."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from latentia.families.stylegan2 import nvidia
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, Rule, State, rename
from latentia.io.foreign.unpickle import as_tensor

Network = Mapping[str, Any]

# Settings that leave no trace in the tensors, and the values that StyleGAN2 has.
_FIXED = {
    "nonlinearity": "lrelu",
    "mapping_nonlinearity": "lrelu",
    "normalize_latents": True,
    "resample_kernel": [1, 3, 3, 1],
}
_LAYERS = {
    "Conv": "conv1",
    "Conv0_up": "conv0",
    "Conv1": "conv1",
    "ToRGB": "torgb",
}
_CRITIC_LAYERS = {
    "FromRGB": "fromrgb",
    "Conv0": "conv0",
    "Conv1_down": "conv1",
    "Skip": "skip",
    "Conv": "conv",
    "Dense0": "fc",
}
_GENERATOR: list[Rule] = [
    (r"lod$", None),
    (r"dlatent_avg", "mapping.w_avg"),
    (r"Dense(\d+)/", r"mapping.fc\1."),
    (r"Label(Embed|Concat)/", "mapping.embed."),
    (r"4x4/Const/const", "synthesis.b4.const"),
    (
        r"noise(\d+)",
        lambda m: f"synthesis.b{4 << (int(m[1]) + 1) // 2}.conv{1 - int(m[1]) % 2}.noise_const",
    ),
    (
        rf"(\d+)x\d+/({'|'.join(_LAYERS)})/(mod_)?",
        lambda m: f"synthesis.b{m[1]}.{_LAYERS[m[2]]}.{'affine.' if m[3] else ''}",
    ),
]
_DISCRIMINATOR: list[Rule] = [
    (rf"(\d+)x\d+/({'|'.join(_CRITIC_LAYERS)})/", lambda m: f"b{m[1]}.{_CRITIC_LAYERS[m[2]]}."),
    (r"Output/", "b4.out."),
]


def _contents(network: Network) -> tuple[State, dict[str, Any]]:
    """The variables and settings of a network and its components."""
    parts = [network, *network.get("components", {}).values()]
    variables = {name: as_tensor(x) for part in parts for name, x in part["variables"]}
    settings = {key: x for part in parts for key, x in part["static_kwargs"].items()}
    if any(re.search("StyleMod|_lod", name) for name in variables):
        raise LayoutError("it holds a progressive network such as StyleGAN 1, not StyleGAN2")
    for key, usual in _FIXED.items():
        found = settings.get(key, usual)
        if (list(found) if isinstance(found, tuple) else found) != usual:
            raise LayoutError(f"its {key} is {found}, where StyleGAN2 has {usual}")
    return variables, settings


def _transposed(name: str, x: Tensor) -> Tensor:
    if not name.endswith("weight"):
        return x
    return (x.T if x.ndim == 2 else x.permute(3, 2, 0, 1)).contiguous()


def generator(network: Network) -> StyleGAN2:
    variables, settings = _contents(network)
    state = {name: _transposed(name, x) for name, x in rename(variables, _GENERATOR).items()}
    for name, x in state.items():
        if name.endswith("affine.bias"):
            state[name] = x + 1
        elif name.endswith("conv0.weight"):
            state[name] = x.flip(2, 3)
        elif name.startswith("mapping.fc"):
            state[name] = x * (settings.get("mapping_lrmul", nvidia.PACE) / nvidia.PACE)
    if joint := "LabelConcat/weight" in variables:
        # That embedding is not equalised, and has no bias.
        embed = state["mapping.embed.weight"]
        state["mapping.embed.weight"] = embed * embed.shape[1] ** 0.5
        state["mapping.embed.bias"] = embed.new_zeros(len(embed))
    return nvidia.generator(state, settings.get("conv_clamp"), joint_label=joint)


def discriminator(network: Network) -> Discriminator:
    variables, settings = _contents(network)
    state = {name: _transposed(name, x) for name, x in rename(variables, _DISCRIMINATOR).items()}
    return nvidia.discriminator(
        state, settings.get("conv_clamp"), settings.get("mbstd_group_size", 4)
    )
