"""An evaluation's files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from torch import Tensor

from latentia.io.files import require_ours, write_json
from latentia.io.images.sheet import sheet
from latentia.io.images.tensors import to_image
from latentia.io.images.write import output_paths, save_png
from latentia.io.plots import panels
from latentia.metrics.registry import added
from latentia.metrics.results import Evaluation
from latentia.metrics.tables import row
from latentia.networks.layers import resize

_PLOTTED = ("lpips", "frechet", "fid", "inception_score")


def plot_editing(path: Path, models: Mapping[str, Sequence[Evaluation]]) -> None:
    """One row of panels for each direction, with a line for each model: the mean of its runs."""
    # (direction, figure) → model → strength → each run's value
    curves: defaultdict[tuple[str, str], Any] = defaultdict(lambda: {name: {} for name in models})
    for model, runs in models.items():
        for name, points in (curve for run in runs for curve in (run.editing or {}).items()):
            for point in points:
                for key, value in row(point.as_dict()).items():
                    curves[name, key][model].setdefault(point.strength, []).append(value)
    measured = {key for _, key in curves if key != "strength" and "." not in key}
    if not (metrics := [k for k in (*_PLOTTED, *added()) if k in measured] or sorted(measured)[:4]):
        return
    places = [(name, key) for name in dict.fromkeys(name for name, _ in curves) for key in metrics]
    with panels(path, len(places), len(metrics), 2.3) as grid:
        for axes, (name, key) in zip(grid, places, strict=True):
            axes.set(title=f"{name}: {key}", xlabel="strength")
            for curve in curves[name, key].values():
                axes.plot([*curve], [*map(fmean, curve.values())], ".-")
        if len(models) > 1:
            grid[0].legend(grid[0].lines, list(models), fontsize=8)


def save_rows(path: Path, rows: Mapping[str, Tensor]) -> None:
    """A labelled row for each batch of pictures."""
    side = min(max(64, *(images.shape[-1] for images in rows.values())), 256)
    tiles = [[to_image(image) for image in resize(images, side)] for images in rows.values()]
    save_png(sheet(tiles, labels=list(rows)), path, "generated")


class EvaluationFiles:
    """Where an evaluation's files go. Checked before any work."""

    def __init__(self, out: Path, inputs: Iterable[Path]) -> None:
        self.scores = out / "scores.json"
        require_ours(self.scores)
        self.pictures, self.editing = output_paths(["pictures", "editing"], out, inputs)

    def write(self, result: Evaluation) -> None:
        write_json(self.scores, result.as_dict())
        save_rows(self.pictures, result.pictures)
        self.editing.unlink(missing_ok=True)
        plot_editing(self.editing, {"": [result]})
