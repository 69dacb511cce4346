"""Published editing directions: InterFaceGAN's boundaries and GANSpace's components."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from latentia.core.codec import Decoder, checksum
from latentia.core.errors import LatentiaError
from latentia.io.foreign.arrays import as_real, read_arrays
from latentia.io.store.container import require_finite

# How the checksums of the 39 boundaries in genforce/interfacegan begin. They have StyleGAN2's
# shape, and only their values tell them apart once they are renamed.
_INTERFACEGAN = """
    025075eb 07722d0b 103b7f1e 1d4794fd 1f29e54a 2602883a 26482bff 2eca4c4a 354df1ae 3921cfd4
    3af7b344 49d0e55b 49f535e8 4b7c9c41 4eac0c16 5120c7b7 56e5b5a9 5fac54d5 757da498 886a8032
    93b5f69f 9813f662 9b274f88 9b98aefb a13bfbc7 b4bd8f84 b84e214d cb5c8a92 cdc3754c d4841441
    d832f901 d83a59f5 dd0c0422 dddf2973 deb76a55 dfc0c32e e24a3660 e371323f effee391
"""
# GANSpace's own name for the components of one of its other models.
_OTHER_MODELS = re.compile(r"(stylegan|progan|biggan)-.*_n\d+.*\.npz")


class Published(NamedTuple):
    """A file's directions.

    Attributes:
        vectors: (K, *latent_shape), at any length.
        mean: That of the codes whose components they are, if the file has it.
    """

    vectors: Tensor
    components: bool
    mean: Tensor | None


def read_directions(path: Path, model: Decoder) -> Published:
    """Those that are known to be for another space are converted or refused."""
    content, components, mean = read_arrays(path), False, None
    if isinstance(content, Mapping):
        if keys := _component_keys(content, path, model):
            content, components, mean = content[keys[0]], True, content.get(keys[1])
        elif len(content) != 1:
            raise LatentiaError(f"{path} holds several things, and no GANSpace components.")
        else:
            (content,) = content.values()
    found = as_real(content, path).float()
    require_finite({"its directions": found}, path)
    if checksum({"": found})[:8] in _INTERFACEGAN.split() or _OTHER_MODELS.fullmatch(path.name):
        raise LatentiaError(
            f"{path} was made for PGGAN, BigGAN or StyleGAN 1, whose codes mean something else. "
            "Use StyleGAN2's, such as those that come with e4e-ffhq, or fit your own."
        )
    each = found.reshape(len(found) if components else 1, -1)
    shape, values = model.latent_shape, each.shape[1]
    if model.layered and values == shape[-1]:
        each = each.repeat(1, shape[0])
    elif values != each.new_empty(shape).numel() or found.shape[-1] not in (shape[-1], values):
        raise LatentiaError(
            f"{path} holds an array of shape {tuple(found.shape)}, but this model's codes have "
            f"shape {shape}. Use a direction that was made for its generator."
        )
    mean = None if mean is None else as_real(mean, path).float().flatten()
    return Published(each.unflatten(1, shape), components, mean)


def _component_keys(
    content: Mapping[str, Any], path: Path, model: Decoder
) -> tuple[str, str] | None:
    """The names of a GANSpace file's components and mean, in the space of the model's codes."""
    if "comp" in content:  # As e4e saves them.
        return "comp", "mean"
    if "lat_comp" not in content:
        return None
    # GANSpace measures deviations in W alone, and writes ones for Z.
    if not np.all(np.asarray(content.get("lat_stdev", 0)) == 1):
        return "lat_comp", "lat_mean"
    # It keeps the layer's own components too, and the mapping network's last layer is W.
    width = as_real(content["act_comp"], path).shape[1:].numel() if "act_comp" in content else 0
    if not model.layered or width != model.latent_shape[-1]:
        raise LatentiaError(
            f"{path} holds GANSpace's components in Z, where no photo has a code. "
            "Run GANSpace with --use_w, or use `latentia directions pca`."
        )
    return "act_comp", "act_mean"
