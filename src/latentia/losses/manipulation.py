"""Manipulation inversion: an encoder should find the code that an edited image was made from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.losses.edits import SEARCHES, usual_edits
from latentia.losses.manifold import Manifold, Map, unit_rows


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


def _with_slope(value: Tensor, inputs: tuple[Tensor, ...], slopes: tuple[Tensor, ...]) -> Tensor:
    changes = ((x - x.detach()) * slope for x, slope in zip(inputs, slopes, strict=True))
    return value.detach() + sum(change.sum() for change in changes)


def only_through(loss: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """`loss(*inputs)`, with no gradient for the weights of any network inside it."""
    leaves = [x.detach().requires_grad_() for x in inputs]
    with torch.enable_grad():
        value = loss(*leaves)
    return _with_slope(value, inputs, torch.autograd.grad(value, leaves, materialize_grads=True))


def code_variance(codes: Tensor) -> Tensor:
    """s², the mean variance of the codes' values."""
    return codes.var(0).mean().clamp_min(1e-8)


def latent_restriction(error: Tensor, variance: Tensor) -> Tensor:
    """L_r, mean(e²) / s²."""
    return error.square().mean() / variance


def semantic_term(error: Tensor, variance: Tensor, directions: Tensor) -> Tensor:
    """L_s, mean((Se)²) / s²."""
    return (error.flatten(1) @ unit_rows(directions, error).T).square().mean() / variance


def exact_jacobian_term(generator: Map, edited: Tensor, error: Tensor) -> Tensor:
    """L_i, mean((Je)²) with J taken at `edited`. Its gradient is Eq. 6's JᵀJ times that of e²."""
    manifold = Manifold(generator, edited)
    change = manifold.push(error.detach())
    slope = manifold.pull(2 * change / change.numel())
    return _with_slope(change.square().mean(), (error,), (slope,))


def choose_edits(
    again: Map,
    latent: Tensor,
    codes: Tensor,
    directions: Tensor | None,
    strength: float,
    radius: float,
    search: str,
    search_steps: int,
) -> Tensor:
    """A usual edit of each latent, plus a searched offset of `radius` times the codes' own.

    Args:
        again: f(g(·)).
    """
    edits = usual_edits(codes, len(latent), strength, directions)
    if not radius:
        return edits

    def error(offsets: Tensor) -> Tensor:
        edited = latent + edits + offsets
        return (again(edited) - edited).square().flatten(1).sum(1)

    length = radius * float(code_variance(codes) * latent[0].numel()) ** 0.5
    return edits + SEARCHES[search](error, latent, length, search_steps)


def manipulation_loss(
    encoder: Map,
    generator: Map,
    w: Tensor,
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
) -> Tensor:
    """Edit the codes `w`, decode and encode them, and measure what did not come back.

    Only the encoder gets a gradient. Modules run in eval mode, so that edited images stay out of
    BatchNorm's statistics. The weights suit a mean squared error on pixels in [-1, 1].

    Args:
        encoder: From images to codes shaped as `w`.
        generator: From codes to images.
        w: Codes of real images, (B, ...).
        directions: (K, ...), each one standard deviation long. Half of the edits follow them.
        codes: A larger sample from which to judge the codes' spread; `w` if none is given.
        strength: Edits are up to this many standard deviations long.
        radius: The paper's β, as a share of the codes' RMS radius: one more offset on each edit.
        search: That offset is "random", or the worst by "power" iteration or by "ascent".
        latent: The weight of L_r.
        jacobian: The weight of L_i, by its secant or, with `exact`, by the Jacobian itself.
        semantic: The weight of L_s. Without `directions` there is no such term.
    """
    w = w.detach().to(torch.promote_types(w.dtype, torch.float32))
    codes = w if codes is None else codes.detach().to(w)
    if w.ndim < 2 or len(codes) < 2:
        raise ValueError(f"a batch of two or more codes is needed, not {tuple(codes.shape)}")
    for name, given in (("codes", codes), ("directions", directions)):
        if given is not None and given.shape[1:] != w.shape[1:]:
            raise ValueError(f"{name} of shape {tuple(given.shape)} do not suit {tuple(w.shape)}")
    if search not in SEARCHES:
        raise ValueError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")

    def again(edited: Tensor) -> Tensor:
        return encoder(generator(edited))

    with evaluating(encoder, generator):
        with torch.no_grad():
            edits = choose_edits(
                again, w, codes, directions, strength, radius, search, search_steps
            )
            shown = generator(w + edits)
        # torch 2.10 would reuse the weights that the search cast, which have no gradient.
        torch.clear_autocast_cache()
        found = encoder(shown)
        if found.shape != w.shape:
            raise ValueError(f"the encoder gave {tuple(found.shape)}, not {tuple(w.shape)}")
        error, variance = found - (w + edits), code_variance(codes)
        total = latent * latent_restriction(error, variance)
        if semantic and directions is not None and len(directions):
            total = total + semantic * semantic_term(error, variance, directions)
        if jacobian and exact:
            total = total + jacobian * exact_jacobian_term(generator, w + edits, error)
        elif jacobian:
            secant = only_through(lambda x: F.mse_loss(generator(x), shown), found)
            total = total + jacobian * secant
    return total
