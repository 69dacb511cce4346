"""Loss curves, as a picture and as a table."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from latentia.files import write_whole


def save_curves(curves: Mapping[str, Mapping[int, float]], folder: Path) -> None:
    with write_whole(folder / "curves.csv") as file:
        pd.DataFrame(curves).sort_index().to_csv(file, index_label="step")
    rows = math.ceil(len(curves) / 3)
    figure = Figure(figsize=(11, 2.6 * rows), layout="constrained")
    for index, (name, points) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, 3, index, title=name, xlabel="step")
        axes.plot(list(points), list(points.values()), marker=".", markersize=2, linewidth=1)
    with write_whole(folder / "curves.png") as file:
        figure.savefig(file, format="png")
