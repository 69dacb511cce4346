"""Finding repeated codes, which tests for independent draws would take for clusters."""

import numpy as np
import torch
from torch import Tensor

from latentia.analysis.diagnosis.spectrum import blocks

_AXES, _COLUMNS = 4, 64
# Widths of a grid's cells, over the codes' spread. One image's code differs between batches by
# rounding, so the first is taken at which different codes are unlikely to share a cell.
_CELLS = (1e-4, 1e-5, 1e-6, 1e-12)


def originals(codes: Tensor) -> Tensor:
    """The rows of finite codes, (N, D), that repeat no earlier row."""
    rows, rng = np.arange(len(codes)), torch.Generator().manual_seed(0)
    if _ties_are_chance(codes):
        return torch.from_numpy(rows)
    axes = torch.randn(codes.shape[1], _AXES, generator=rng, dtype=torch.float64)
    places = torch.cat([(block - codes[0]) @ axes for block in blocks(codes)]).numpy()
    spreads = np.linalg.svd(places - places.mean(0), compute_uv=False) / len(codes) ** 0.5
    for cell in np.array(_CELLS) * spreads[0]:
        if len(codes) ** 2 * np.prod(cell / spreads.clip(cell)) < 0.01:
            break
    # A pair that one grid parts is likely to share a cell of the other.
    for shift in (0.25, 0.75):
        cells = np.floor(places[rows] / cell + shift)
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
