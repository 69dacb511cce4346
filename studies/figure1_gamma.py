"""Figure 1: GReg and one sparse projection of Gamma codes, as drawn and with their mean moved.

python studies/figure1_gamma.py OUT.png
"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy import stats

from latentia.analysis.diagnosis.page import draw_projection
from latentia.analysis.diagnosis.projections import mean_greg, sparse_projections
from latentia.io.plots import panels

SHAPES = (0.02, 0.05, 0.08, 0.1, 0.2, 0.5, 1, 5, 10)

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print("| Shape | GReg | Centred | Shifted by 10 deviations | Gap from the normal CDF |")
    print("| --- | --- | --- | --- | --- |")
    with panels(Path(sys.argv[1]), len(SHAPES), height=2.2) as grid:
        for axes, shape in zip(grid, SHAPES, strict=True):
            codes = torch.from_numpy(rng.gamma(shape, size=(10_000, 100)))
            values = [mean_greg(codes + shift) for shift in (0, -shape, 10 * shape**0.5)]
            projected = sparse_projections(codes, 1)[:, 0]
            gap = stats.kstest(projected.numpy(), "norm").statistic
            draw_projection(axes, projected)
            axes.set_title(f"shape {shape}: GReg {values[0]:.2f}")
            print(f"| {shape} | {' | '.join(f'{value:.2f}' for value in values)} | {gap:.3f} |")
