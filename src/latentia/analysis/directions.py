"""Finding directions in a latent space. Each comes back one standard deviation long."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from latentia.core.codec import Decoder
from latentia.core.components import principal_axes
from latentia.core.errors import LatentiaError

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
_MOST_COMPONENTS, _FOLDS = 256, 5


def one_deviation(direction: Tensor, latents: Tensor) -> Tensor:
    """Rescale `direction` to the spread of `latents`, (N, ...), along it."""
    unit = direction / direction.norm()
    return unit * (latents.flatten(1) @ unit.flatten()).std()


def prior_latents(model: Decoder, count: int = 10_000) -> Tensor:
    return model.sample(count, torch.Generator().manual_seed(0)).cpu()


def leading_directions(model: Decoder, count: int) -> list[Tensor]:
    """The leading principal components of the whole latents that the model's prior draws."""
    if model.layered:
        return ganspace(prior_latents(model), count)
    most = 200 if len(model.latent_shape) > 2 else 10_000
    draws = max(16, min(most, 2**21 // prod(model.latent_shape)))
    latents = prior_latents(model, draws)
    axes, spreads = (x[:count] for x in principal_axes(latents.flatten(1)))
    return list((axes * spreads[:, None]).unflatten(1, latents.shape[1:]))


def ganspace(latents: Tensor, count: int, rows: slice = slice(None)) -> list[Tensor]:
    """The leading principal components of W, each applied to `rows` (Härkönen et al., 2020).

    Args:
        latents: Samples from the prior, (N, rows, D), whose rows are equal.
    """
    directions = []
    for axis in principal_axes(latents[:, 0])[0][:count]:
        direction = torch.zeros(latents.shape[1:])
        direction[rows] = axis
        directions.append(one_deviation(direction, latents))
    return directions


def two_sides(values: Values) -> tuple[Mask, Mask]:
    """Which items are low and which high: the two classes, or a measure's outer thirds.

    NaN marks an item without a label.
    """
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < 2:
        return np.zeros(len(values), bool), np.zeros(len(values), bool)
    low, high = (
        np.quantile(known, 1 / 3, method="lower"),
        np.quantile(known, 2 / 3, method="higher"),
    )
    if low < high:
        return values <= low, values >= high
    # One value fills the middle third, as the commoner of two classes does.
    if high < known.max():
        return values <= low, values > high
    return values < low, values >= high


def held_out_accuracy(
    scores: Callable[[Mask, Mask], Values], low: Mask, high: Mask
) -> float | None:
    """Balanced accuracy by cross-validation, or None if a side has a single item.

    Args:
        scores: Learns from two classes, and is positive for each item that it takes for high.
    """
    if (count := min(_FOLDS, low.sum(), high.sum())) < 2:
        return None
    folds, said = np.where(low, low.cumsum(), high.cumsum()) % count, np.zeros(len(low), bool)
    for out in (folds == fold for fold in range(count)):
        said[out] = scores(low & ~out, high & ~out)[out] > 0
    return float(said[high].mean() + 1 - said[low].mean()) / 2


class InterFaceGan:
    """Directions normal to a linear SVM's boundary (Shen et al., 2020), in whitened coordinates.

    In raw coordinates the normal favours axes along which codes barely vary, so a step along it
    flips the SVM's verdict while the picture stays the same.
    """

    def __init__(self, latents: Tensor) -> None:
        self.latents = latents
        flat = latents.flatten(1)
        axes, spreads = (x[:_MOST_COMPONENTS] for x in principal_axes(flat))
        if not len(axes):
            raise LatentiaError("All the images have the same code. Give images that differ.")
        self._colouring = axes * spreads[:, None]
        self._white = ((flat - flat.mean(0)) @ axes.T / spreads).double().numpy()

    def normal(self, name: str, values: Values) -> Values:
        """The whitened unit normal that points towards high `values`."""
        low, high = two_sides(values)
        if min(low.sum(), high.sum()) < 2:
            raise LatentiaError(f"{name} needs two or more images on each side. Label more images.")
        normal: Values = self._svm(low, high).coef_[0]
        return normal / max(float(np.linalg.norm(normal)), 1e-12)

    def scores(self, low: Mask, high: Mask) -> Values:
        """Positive for each latent that the SVM of these two classes takes for high."""
        return self._svm(low, high).decision_function(self._white)

    def _svm(self, low: Mask, high: Mask) -> Any:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=0.003, class_weight="balanced", dual=False)
        return svm.fit(self._white[low | high], high[low | high])

    def direction(self, name: str, normal: Values, held: Sequence[Values] = ()) -> Tensor:
        """The direction of `normal`, less whatever would change the `held` normals' scores."""
        if held:
            others = np.stack(held, 1)
            normal = normal - others @ np.linalg.lstsq(others, normal, rcond=None)[0]
        if np.linalg.norm(normal) < 1e-3:
            raise LatentiaError(f"Nothing of {name} is left to move. Hold fewer attributes fixed.")
        direction = torch.from_numpy(normal).float() @ self._colouring
        return one_deviation(direction.view(self.latents.shape[1:]), self.latents)
