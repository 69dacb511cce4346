"""Keeping the processes' copies of a recipe identical.

`DistributedDataParallel` wants one forward pass for each backward pass, and no second derivatives.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from latentia.core import processes


def average_gradients(parameters: Sequence[Tensor]) -> None:
    """A parameter that no process used keeps no gradient, so that its optimiser passes over it."""
    if processes.count() == 1:
        return
    used = parameters[0].new_tensor([p.grad is not None for p in parameters])
    processes.average([used])
    gradients = []
    for parameter, share in zip(parameters, used.tolist(), strict=True):
        if share:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            gradients.append(parameter.grad)
    processes.average(gradients)


def share_buffers(recipe: nn.Module) -> None:
    """BatchNorm's statistics become their mean, and any other running value the leader's."""
    if processes.count() == 1:
        return
    buffers = dict(recipe.named_buffers())
    statistics = [
        x for name, x in buffers.items() if name.endswith(("running_mean", "running_var"))
    ]
    own = [x.clone() for x in statistics]
    processes.follow_leader([*buffers.values()])
    # A mean of equal values may round, whereas that of their differences leaves frozen ones alone.
    gaps = [x - leaders for x, leaders in zip(own, statistics, strict=True)]
    processes.average(gaps)
    for x, gap in zip(statistics, gaps, strict=True):
        x += gap
