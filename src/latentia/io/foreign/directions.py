"""Published editing directions: InterFaceGAN's boundaries and GANSpace's components."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.io.foreign.arrays import as_real, read_arrays
from latentia.io.store.container import require_finite

# e4e's name for GANSpace's components, and GANSpace's own.
_COMPONENTS = ("comp", "lat_comp")


def read_directions(path: Path, model: Decoder) -> tuple[Tensor, bool]:
    """A file's directions, (K, *latent_shape) at any length, and whether they are components."""
    content, components = read_arrays(path), False
    if isinstance(content, Mapping):
        key = next((key for key in _COMPONENTS if key in content), None)
        if key is None and len(content) != 1:
            raise LatentiaError(f"{path} holds several things, and no GANSpace components.")
        content, components = content[key or next(iter(content))], key is not None
    found = as_real(content, path).float()
    require_finite({"its directions": found}, path)
    each = found.reshape(len(found) if components else 1, -1)
    shape, values = model.latent_shape, each.shape[1]
    if model.layered and values == shape[-1]:
        return each[:, None].repeat(1, shape[0], 1), components
    if values != each.new_empty(shape).numel() or found.shape[-1] not in (shape[-1], values):
        raise LatentiaError(
            f"{path} holds an array of shape {tuple(found.shape)}, but this model's codes have "
            f"shape {shape}. Use a direction that was made for its generator."
        )
    return each.unflatten(1, shape), components
