"""L-BFGS (Liu and Nocedal, 1989) on a batch of separate problems. torch's own takes one."""

from collections import deque
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from latentia.losses.manifold import inner

_MEMORY = 20
# The usual guess at the curvature that no step has met yet makes early steps too timid.
_BOLDNESS = 2.0
_TINY = 1e-30


def minimise(cost: Callable[[Tensor], Tensor], place: Tensor, trials: int) -> Tensor:
    """The best of `place`, (B, D), and so many trials, for costs, (B,), that are not negative.

    There is no line search. A trial that costs more is dropped, but tells of the curvature.
    """

    def measure(place: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            value = cost(place := place.detach().requires_grad_())
            return value.detach()[:, None], torch.autograd.grad(value.sum(), place)[0]

    value, slope = measure(place)
    scale, trust = value / (inner(slope, slope) + _TINY), torch.ones_like(value)
    history: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=_MEMORY)
    for left in reversed(range(trials)):
        step = -trust * _inverse_hessian(slope, history, scale)
        if not left:
            with torch.no_grad():
                return torch.where(cost(place + step)[:, None] < value, place + step, place)
        new_value, new_slope = measure(place + step)
        change = (new_slope - slope).nan_to_num(0, 0, 0)
        curvature = inner(step, change)
        history.append((step, change, torch.where(curvature > _TINY, 1 / curvature, 0)))
        guess = _BOLDNESS * curvature / inner(change, change)
        scale = torch.where(curvature > _TINY, guess, scale)
        better = new_value < value
        place = torch.where(better, place + step, place)
        value, slope = torch.where(better, new_value, value), torch.where(better, new_slope, slope)
        trust = torch.where(better, (2 * trust).clamp_max(1), trust / 2)
    return place


def _inverse_hessian(
    x: Tensor, history: Sequence[tuple[Tensor, Tensor, Tensor]], scale: Tensor
) -> Tensor:
    """Its product with `x`, by the two-loop recursion."""
    shares = []
    for step, change, weight in reversed(history):
        shares.append(weight * inner(step, x))
        x = x - shares[-1] * change
    x = scale * x
    for step, change, weight in history:
        x = x + (shares.pop() - weight * inner(change, x)) * step
    return x
