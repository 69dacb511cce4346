"""A user's own encoder and decoder as a model."""

from collections.abc import Callable
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from torch import Tensor

from latentia.core.codec import Codec
from latentia.core.config import MixtureShape
from latentia.core.errors import LatentiaError
from latentia.core.mixture import Mixture
from latentia.core.reporter import Reporter
from latentia.core.settings import checked
from latentia.families.wrapped.config import Pixels, WrappedConfig
from latentia.families.wrapped.model import Wrapped
from latentia.families.wrapped.probe import probe
from latentia.io.images.sources import Pictures
from latentia.io.store.prior_file import Prior, is_prior_file, sampling_from


def wrap(
    encode: Callable[[Tensor], Any],
    decode: Callable[[Tensor], Any],
    *,
    size: int | tuple[int, int],
    pixels: Pixels | None = None,
    grey: bool = False,
    faces: bool = False,
    prior: Prior | Literal["standard"] | Pictures | None = None,
    device: str | None = None,
    progress: bool | Reporter = True,
) -> Codec:
    """Make a model of two callables. They are tried at once, and a misfit is refused.

    Their modules are neither copied nor moved, and are in evaluation mode only during a call.

    Args:
        encode: From pictures, (B, 3, H, W), to latents, (B, ...), or to a distribution, whose
            mean is taken.
        decode: From latents to pictures, which may be of another size.
        size: The side of the pictures that `encode` takes, or their height and width.
        pixels: The range of both's pictures. By default "-1..1", unless they suggest another.
        grey: `encode` takes one channel.
        faces: The pictures are faces, aligned as FFHQ's.
        prior: What to sample from: a `Prior`, its file, pictures or latents to fit one to,
            or "standard" for a VAE's N(0, I).
        device: Where the callables want their input; by default where their parameters are.
    """
    if not (callable(encode) and callable(decode)):
        raise LatentiaError("wrap takes two callables, such as net.encode and net.decode.")
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise LatentiaError(f"size is {size}. Give one side in pixels, or the height and width.")
    stated = {"grey": grey, "pixels": pixels or "-1..1", "card": {"faces": faces}}
    config = checked(WrappedConfig, {"height": sides[0], "width": sides[1], **stated})
    model = Wrapped(config, encode, decode, device).eval()
    probe(model, range_stated=pixels is not None)
    if prior is None:
        return model
    if isinstance(prior, str) and prior == "standard":
        return model.with_prior(Mixture(MixtureShape(), prod(model.latent_shape)))
    if isinstance(prior, str | PathLike) and is_prior_file(Path(prior)):
        return sampling_from(Prior.load(prior), model, prior)
    if isinstance(prior, str | PathLike) and not Path(prior).exists():
        raise LatentiaError(
            f'{prior} does not exist. As the prior, give pictures, a .prior file or "standard".'
        )
    if not isinstance(prior, Prior):
        # It needs SciPy, which is slow to import.
        from latentia.api.diagnosis import fit_prior

        # Latents such as (3, 4, 4) would pass for pictures.
        are_codes = getattr(prior, "shape", ())[1:] == model.latent_shape != (3, *sides)
        prior = fit_prior(prior, model=None if are_codes else model, progress=progress)
    return sampling_from(prior, model)
