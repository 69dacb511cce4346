"""Trying a user's callables once, so that a misfit is a message and never a wrong score."""

from collections.abc import Mapping
from math import prod
from typing import get_args

import torch
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.families.wrapped.borrowed import Borrowed
from latentia.families.wrapped.config import Pixels
from latentia.families.wrapped.model import Wrapped, as_tensor
from latentia.networks.layers import stretch

# Black and white, the ends of the range, and smooth pictures between them. A count that no
# number of channels is likely to share.
_COUNT = 5
# Refinement keeps a square matrix of this side.
_MOST_REFINED = 4096


@torch.no_grad()
def probe(model: Wrapped, range_stated: bool) -> None:
    """Fill in what only a call can tell, and refuse what would not work."""
    config = model.config
    coarse = torch.rand(_COUNT, 3, 2, 2, generator=torch.Generator().manual_seed(0)) - 0.5
    levels = torch.linspace(-1.2, 1.2, _COUNT)[:, None, None, None]
    images = stretch((coarse + levels).clamp(-1, 1), (config.height, config.width))
    mend = "Check size= and grey=; a network of vectors needs `x.flatten(1)` before it."
    latent = _tried("encode", model.encoder, model.inward(images), mend)
    if latent.ndim < 2:
        raise LatentiaError("encode gave one number for each picture. Return a row: (B, ...).")
    made = _tried("decode", model.decoder, latent, "It must take what encode returns.")
    _require_pictures(made, model)
    model.shape, model.output_size = tuple(latent.shape[1:]), made.shape[-1]
    if not range_stated:
        _require_signed(model, images, made)
    if prod(model.shape) > _MOST_REFINED:
        model.unrefinable = f"Codes of over {_MOST_REFINED} values cannot be refined."
    elif not _has_gradient(model, latent):
        model.unrefinable = "Refinement needs gradients, and the wrapped decode passes none."


def _tried(name: str, function: Borrowed, values: Tensor, mend: str) -> Tensor:
    def result(batch: Tensor) -> Tensor:
        try:
            found = as_tensor(function(batch))
        except Exception as error:
            raise LatentiaError(
                f"{name} failed on a batch of shape {tuple(batch.shape)}, with "
                f"{type(error).__name__}: {str(error).rstrip('.')}. {mend}"
            ) from error
        if not isinstance(found, Tensor):
            raise LatentiaError(f"{name} returned a {type(found).__name__}. {_pick(name, found)}")
        if not found.is_floating_point() or not found.isfinite().all():
            raise LatentiaError(
                f"{name} must return finite floats, and gave {found.dtype} values that are not. "
                "Check its weights; for a quantiser, use the vectors in place of their numbers."
            )
        if found.shape[:1] != batch.shape[:1]:
            raise LatentiaError(
                f"{name} gave the shape {tuple(found.shape)} for a batch of {len(batch)}. "
                "Keep the batch as the first axis."
            )
        return found

    function.find_modules(values)
    together, alone = result(values), result(values[:1])
    # A batch of another size is rounded differently, by more on a GPU and in half precision.
    slack = max(5e-3, 4 * torch.finfo(alone.dtype).eps) * together.float().abs().max()
    if alone.shape[1:] != together.shape[1:] or (alone - together[:1]).abs().max() > slack:
        raise LatentiaError(
            f"{name} gives another result for the same input, by chance or by the rest of its "
            "batch. Return the mean in place of a sample, and fix any noise."
        )
    return together.detach().float()


def _pick(name: str, found: object) -> str:
    """How to take the tensor out of `found`. Which of several it is, only the user knows."""
    if isinstance(found, Mapping):
        parts = [f"[{key!r}]" for key in found]
    elif isinstance(found, tuple | list):
        parts = [f"[{index}]" for index in range(len(found))]
    else:
        parts = [f".{key}" for key in getattr(found, "__dict__", ()) if key[0] != "_"]
    if not parts:
        return "Return one tensor."
    others = f" or with {', '.join(parts[1:6])}" if parts[1:] else ""
    return f"Pick the one tensor that is meant, as with `lambda x: {name}(x){parts[0]}`{others}."


def _require_pictures(made: Tensor, model: Wrapped) -> None:
    config = model.config
    wanted = (1 if config.grey else 3, config.height, config.width)
    if made.ndim != 4 or made.shape[1] not in (1, 3):
        raise LatentiaError(
            f"decode gave the shape {tuple(made.shape)}, which is no batch of grey or RGB "
            f"pictures. Reshape it, as with `.view{(-1, *wanted)}`."
        )
    if made.shape[1] < wanted[0]:
        raise LatentiaError("decode gave one channel. For a model of grey pictures, add grey=True.")
    if made.shape[2] != round(made.shape[3] * model.aspect):
        raise LatentiaError(
            f"decode gave pictures of height and width {tuple(made.shape[2:])} for "
            f"{wanted[1:]}. They may differ in size, but not in proportion; check size=."
        )


def _require_signed(model: Wrapped, images: Tensor, made: Tensor) -> None:
    """Refuse to assume [-1, 1] if black comes out as no negative value, or another range fits."""
    assumed, errors = model.config, {}
    for pixels in get_args(Pixels):
        model.config = assumed.model_copy(update={"pixels": pixels})
        levels = model.decode(model.encode(images)).clamp(-1, 1).mean((1, 2, 3))
        errors[pixels] = float((levels - images.mean((1, 2, 3))).square().mean())
    model.config = assumed
    own = errors.pop("-1..1")
    if made.min() >= 0 or any(x < min(own / 2 - 0.01, 0.1) for x in errors.values()):
        raise LatentiaError(
            f"decode gave values from {made.min():.2g} to {made.max():.2g} for pictures from black "
            'to white, which does not look like [-1, 1]. State their range: pixels="0..1", '
            '"0..255" or "-1..1".'
        )


def _has_gradient(model: Wrapped, latent: Tensor) -> bool:
    try:
        with torch.enable_grad():
            return model.decode(latent[:1].clone().requires_grad_()).requires_grad
    except (RuntimeError, TypeError):  # NumPy refuses a tensor that has one.
        return False
