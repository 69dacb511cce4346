"""Smooth warps that take one set of landmarks to another."""

import torch
from torch import Tensor

from latentia.faces.window import Window
from latentia.networks.filters import resized

# The spline is evaluated at every so many pixels.
_STRIDE = 4
# It lets knots miss their goals a little, where they are crowded and disagree.
_STIFFNESS = 3e-4


def _basis(places: Tensor, knots: Tensor) -> Tensor:
    squares = torch.cdist(places, knots).square().clamp_min(1e-12)
    return torch.cat((squares * squares.log(), places, torch.ones_like(places[:, :1])), 1)


def displacement(window: Window, knots: Tensor, goals: Tensor) -> Tensor:
    """Each pixel's shift, (rows, columns, 2), under a thin-plate spline (Bookstein, 1989)."""
    count, top = len(knots), _basis(knots.double(), knots.double())
    system = torch.cat((top, torch.cat((top[:, count:].T, top.new_zeros(3, 3)), 1)))
    system.diagonal()[:count] += _STIFFNESS
    weights = torch.linalg.solve(system, torch.cat((goals - knots, torch.zeros(3, 2))).double())
    coarse = window.resized(min(window.columns, max(window.columns // _STRIDE, 80)))
    shifts = _basis(coarse.grid().flatten(0, 1), knots) @ weights.float()
    return resized(shifts.T.unflatten(1, coarse.shape), window.shape).permute(1, 2, 0)


def warped_grid(window: Window, knots: Tensor, goals: Tensor) -> Tensor:
    """Where each pixel lands."""
    return window.grid() + displacement(window, knots, goals)
