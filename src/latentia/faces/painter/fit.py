"""Fitting a painter to sharp faces and their codes."""

import torch
from torch import Tensor

from latentia.core.components import principal_axes
from latentia.faces.painter.appearance import WEIGHTS
from latentia.faces.painter.exemplars import Example, choose_mouths, choose_textures
from latentia.faces.painter.model import Painter

_COMPONENTS = 64


def fit(examples: list[Example], reference: Tensor) -> Painter:
    appearances, count = torch.stack([x.appearance.flat() for x in examples]), len(examples)
    average, deviation = appearances.mean(0), appearances.std(0) + 1e-3
    standard = (appearances - average) / deviation
    gram = (standard * WEIGHTS) @ standard.T
    scores = torch.linalg.eigh(gram).eigenvectors[:, -_COMPONENTS:] * count**0.5

    # Ridge regression, since an encoder's faintest axes tell nothing and would amplify noise.
    latents = torch.stack([x.latent for x in examples])
    axes, spreads = principal_axes(latents)
    ridge = spreads.square().sum() * max(1e-3, 1 / count)
    covariance = axes @ (latents - latents.mean(0)).T @ scores / count

    mouths = choose_mouths(examples)
    return Painter(
        reference,
        average,
        deviation,
        scores.T @ standard / count,
        axes.T / (spreads**2 + ridge) @ covariance,
        torch.stack([x.mouth for x in mouths]),
        torch.stack([x.lips for x in mouths]),
        torch.stack([x.face for x in mouths]),
        *choose_textures(examples, reference),
    )
