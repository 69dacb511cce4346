"""What would mislead the tests: faulty values, repeated codes and axes of rounding noise."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from latentia.core.components import PCA, blocks, fit_pca
from latentia.core.errors import LatentiaError

_AXES, _COLUMNS = 4, 64
# Widths of a grid's cells, over the codes' spread. One image's code differs between batches by
# rounding, so the first is taken at which different codes are unlikely to share a cell.
_CELLS = (1e-4, 1e-5, 1e-6, 1e-12)


def check_values(codes: Tensor, name: str) -> list[str]:
    """Refuse codes, (N, D), of which nothing can be said, and note any constant columns."""
    bad = torch.cat([~block.isfinite().all(1) for block in blocks(codes)])
    if bad.any():
        row = int(bad.nonzero()[0])
        column = int((~codes[row].isfinite()).nonzero()[0])
        raise LatentiaError(
            f"{name} has NaN, infinite or missing values in {int(bad.sum())} of its codes, "
            f"first in code {row + 1}, value {column + 1}. Remove those codes."
        )
    low, high = codes.aminmax(dim=0)
    constant = (low == high).nonzero().flatten() + 1
    if len(constant) == codes.shape[1]:
        raise LatentiaError(
            f"Every column of {name} is constant: all its codes are the same. "
            "The encoder has collapsed, or the images are copies."
        )
    if not float((high.double() - low).max()) > 1e-60 or float(high.max() - low.min()) > 1e60:
        raise LatentiaError(f"{name} has values too large or small to square. Rescale them.")
    listed = ", ".join(map(str, constant[:8].tolist())) + ("…" if len(constant) > 8 else "")
    which = f"{len(constant)} of {codes.shape[1]} (counting from 1: {listed})"
    return [f"Constant columns are left out of the tests: {which}."] if listed else []


def unique_rows(codes: Tensor) -> Tensor:
    """The rows of (N, D) that repeat no earlier one. The tests would take copies for clusters."""
    rows, rng = np.arange(len(codes)), torch.Generator().manual_seed(0)
    if _ties_are_chance(codes):
        return torch.from_numpy(rows)
    axes = torch.randn(codes.shape[1], _AXES, generator=rng, dtype=torch.float64)
    places = torch.cat([(block - codes[0]) @ axes for block in blocks(codes)])
    spreads = fit_pca(places).variances.sqrt().numpy()
    for cell in np.array(_CELLS) * spreads[0]:
        if len(codes) ** 2 * np.prod(cell / spreads.clip(cell)) < 0.01:
            break
    # A pair that one grid parts is likely to share a cell of the other.
    for shift in (0.25, 0.75):
        cells = np.floor(places.numpy()[rows] / cell + shift)
        rows = rows[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
    return torch.from_numpy(rows)


def _ties_are_chance(codes: Tensor) -> bool:
    """Equal rows are to be expected, as among few columns of coarsely rounded values."""

    def agreeing(values: Tensor) -> float:
        counts = np.unique(values.double().numpy(), axis=0, return_counts=True)[1]
        return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))

    low, high = codes.aminmax(dim=0)
    few = codes[:: -(-len(codes) // 2_000), (low < high).nonzero().flatten()[:_COLUMNS]]
    return 0 < agreeing(few) < 10 * np.prod([agreeing(column) for column in few.T])


def pca_above_rounding(codes: Tensor) -> PCA:
    """Rounding adds a little variance along every axis, and an empty axis's is not Gaussian."""
    pca = fit_pca(codes, approximate=True)
    squares = pca.axes.square() @ (pca.mean.square() + pca.column_variances)
    kept = pca.variances > (squares * _precision(codes) ** 2).clamp_min(1e-13 * pca.variances[0])
    kept[0] = True
    return replace(pca, axes=pca.axes[kept], variances=pca.variances[kept])


def _precision(codes: Tensor) -> float:
    """The relative step of the coarsest format that holds the values, whatever their own."""
    few = codes[:256]
    if few.round().equal(few):
        return 0
    formats = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
    return next(torch.finfo(f).eps for f in formats if few.to(f).to(few.dtype).equal(few))
