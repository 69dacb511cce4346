"""Loss curves, as a picture and as a table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from latentia.io.files import atomic_write
from latentia.io.plots import panels


def save_curves(curves: Mapping[str, Mapping[int, float]], folder: Path) -> None:
    with atomic_write(folder / "curves.csv") as file:
        pd.DataFrame(curves).sort_index().to_csv(file, index_label="step")
    with panels(folder / "curves.png", len(curves)) as grid:
        for axes, (name, points) in zip(grid, curves.items(), strict=True):
            axes.set(title=name, xlabel="step")
            axes.plot(list(points), list(points.values()), marker=".", markersize=2, linewidth=1)
