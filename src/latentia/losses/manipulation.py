"""Manipulation inversion: an encoder should find the code that an edited image was made from.

Equations are those of the manipulation-inversion paper.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.losses.edits import SEARCHES, usual_edits
from latentia.losses.manifold import Manifold, unit_rows

# A tensor, or a model's `Code`, whose module needs more than torch.
AnyCode = Any


class Options(NamedTuple):
    """The keywords of `manipulation_loss`, and whether decoded images are clipped to [-1, 1]."""

    strength: float
    radius: float
    search: str
    search_steps: int
    jacobian: float
    semantic: float
    exact: bool
    round_trip: float
    clip: bool = False


@contextmanager
def evaluating(*networks: object) -> Iterator[None]:
    """Put modules, or the owners of bound methods, in eval mode for a while."""
    owners = [getattr(network, "__self__", network) for network in networks]
    modes = {m: m.training for x in owners if isinstance(x, nn.Module) for m in x.modules()}
    for module in modes:
        module.training = False
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def _with_gradient(value: Tensor, inputs: Sequence[Tensor], slopes: Sequence[Tensor]) -> Tensor:
    changes = ((x - x.detach()) * slope for x, slope in zip(inputs, slopes, strict=True))
    return value.detach() + sum(change.sum() for change in changes)


def _tensors(code: AnyCode) -> tuple[Tensor, ...]:
    """The latent, and then any detail."""
    return (code,) if isinstance(code, Tensor) else (code.latent, *code.detail.values())


def _like(code: AnyCode, latent: Tensor, *detail: Tensor) -> AnyCode:
    """The reverse of `_tensors`."""
    if isinstance(code, Tensor):
        return latent
    return replace(code, latent=latent, detail=dict(zip(code.detail, detail, strict=True)))


def _picture_error(
    generator: Callable[[AnyCode], Tensor], code: AnyCode, offset: Tensor | float, wanted: Tensor
) -> Tensor:
    """The MSE of a moved code's picture. Its gradient reaches the code, but not the generator."""
    found = _tensors(code)
    latent, *detail = leaves = [x.detach().requires_grad_() for x in found]
    with torch.enable_grad():
        error = F.mse_loss(generator(_like(code, latent + offset, *detail)), wanted)
    return _with_gradient(error, found, torch.autograd.grad(error, leaves, materialize_grads=True))


def manipulation_terms(
    encoder: Callable[[Tensor], AnyCode],
    generator: Callable[[AnyCode], Tensor],
    start: AnyCode,
    codes: Tensor,
    directions: Tensor | None,
    options: Options,
    images: Tensor | None = None,
) -> dict[str, Tensor]:
    """The terms of `manipulation_loss`, unweighted, for the error e in an edited code.

    latent    L_r = mean(e²) / s², where s² is the mean variance of the codes' values
    semantic  L_s = mean((Se)²) / s²
    jacobian  L_i = mean((Je)²), whose gradient is Eq. 6's JᵀJ times that of e², or its secant

    `round_trip` is the squared error of the found code, edited back, against `images` or else the
    picture of `start`. Through the detail it reaches errors that e does not show.
    """
    w, *detail = (x.detach() for x in _tensors(start))
    w, variance = w.to(codes), codes.var(0).mean().clamp_min(1e-8)

    def decode(latent: Tensor) -> Tensor:
        return generator(_like(start, latent, *detail))

    def show(latent: Tensor) -> Tensor:
        return decode(latent).clamp(-1, 1) if options.clip else decode(latent)

    def missed(offsets: Tensor) -> Tensor:
        edited = w + edits + offsets
        return (_tensors(encoder(show(edited)))[0] - edited).square().flatten(1).sum(1)

    with torch.no_grad():
        edits = usual_edits(codes, len(w), options.strength, directions)
        if options.radius:
            length = options.radius * float(variance * w[0].numel()) ** 0.5
            edits = edits + SEARCHES[options.search](missed, w, length, options.search_steps)
        shown = show(w + edits)
    # torch 2.10 would reuse the weights that the search cast, which have no gradient.
    torch.clear_autocast_cache()
    found = _tensors(code := encoder(shown))
    if found[0].shape != w.shape:
        raise ValueError(f"the encoder gave {tuple(found[0].shape)}, not {tuple(w.shape)}")
    error = found[0] - (w + edits)
    terms = {"latent": error.square().mean() / variance}
    if options.semantic and directions is not None and len(directions):
        along = error.flatten(1) @ unit_rows(directions, error).T
        terms["semantic"] = along.square().mean() / variance
    if options.jacobian and options.exact:
        manifold = Manifold(decode, w + edits)
        change = manifold.push(error.detach())
        slope = manifold.pull(2 * change / change.numel())
        terms["jacobian"] = _with_gradient(change.square().mean(), (error,), (slope,))
    elif options.jacobian:
        terms["jacobian"] = _picture_error(generator, code, 0, shown)
    if options.round_trip:
        with torch.no_grad():
            wanted = show(w) if images is None else images
        terms["round_trip"] = _picture_error(generator, code, -edits, wanted)
    return terms


def manipulation_loss(
    encoder: Callable[[Tensor], AnyCode],
    generator: Callable[[AnyCode], Tensor],
    w: AnyCode,
    *,
    directions: Tensor | None = None,
    codes: Tensor | None = None,
    strength: float = 3.0,
    radius: float = 0.0,
    search: str = "ascent",
    search_steps: int = 1,
    latent: float = 0.003,
    jacobian: float = 0.45,
    semantic: float = 0.0003,
    exact: bool = False,
    round_trip: float = 0.0,
) -> Tensor:
    """Edit the codes `w`, decode and encode them, and measure what did not come back.

    Only the encoder gets a gradient. Modules run in eval mode, so that edited images stay out of
    BatchNorm's statistics. The weights suit a mean squared error on pixels in [-1, 1].

    Args:
        encoder: From images to codes shaped as `w`: tensors, or a Latentia model's `Code`s.
        generator: From codes to images.
        w: Codes of real images, (B, ...). A `Code` keeps its detail through the edit.
        directions: (K, ...), each one standard deviation long. Half of the edits follow them.
        codes: A larger sample from which to judge the codes' spread; `w` if none is given.
        strength: Edits are up to this many standard deviations long.
        radius: The method's β, as a share of the codes' RMS radius: one more offset on each edit.
        search: That offset is "random", or the worst by "power" iteration or by "ascent".
        latent: The weight of L_r.
        jacobian: The weight of L_i, by its secant or, with `exact`, by the Jacobian itself.
        semantic: The weight of L_s. Without `directions` there is no such term.
        round_trip: The weight of the error in the picture once the edit is undone.
    """
    start, w = w, _tensors(w)[0]
    w = w.to(torch.promote_types(w.dtype, torch.float32))
    codes = (w if codes is None else codes).detach().to(w)
    if w.ndim < 2 or len(codes) < 2:
        raise ValueError(f"a batch of two or more codes is needed, not {tuple(codes.shape)}")
    for name, given in (("codes", codes), ("directions", directions)):
        if given is not None and given.shape[1:] != w.shape[1:]:
            raise ValueError(f"{name} of shape {tuple(given.shape)} do not suit {tuple(w.shape)}")
    if search not in SEARCHES:
        raise ValueError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    options = Options(strength, radius, search, search_steps, jacobian, semantic, exact, round_trip)
    with evaluating(encoder, generator):
        terms = manipulation_terms(encoder, generator, start, codes, directions, options)
    weights = {
        "latent": latent,
        "jacobian": jacobian,
        "semantic": semantic,
        "round_trip": round_trip,
    }
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
