"""A run's loss curves: as a table, as a picture, and with its sample grids for TensorBoard."""

import csv
import io
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from PIL import Image
from tensorboardX import RecordWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary

from latentia.io.files import atomic_write
from latentia.io.plots import panels
from latentia.training.loop import STEPS_PER_POINT

Curves = Mapping[str, Mapping[int, float]]
# TensorBoard reads the files that have "tfevents" in their names, in alphabetical order.
_NAME = "events.out.tfevents.step"
_LARGEST_GRID = 2048, 2048


def save_curves(curves: Curves, folder: Path) -> None:
    steps = sorted({step for points in curves.values() for step in points})
    rows = [[step, *(points.get(step) for points in curves.values())] for step in steps]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([["step", *curves], *rows])
    with atomic_write(folder / "curves.csv") as file:
        file.write(text.getvalue().encode())


def plot_curves(curves: Curves, folder: Path) -> None:
    with panels(folder / "curves.png", len(curves), plain=True) as grid:
        for axes, (name, points) in zip(grid, curves.items(), strict=True):
            axes.set_title(name, y=1)
            axes.set_xlabel("step")
            axes.plot(list(points), list(points.values()), marker=".", markersize=2, linewidth=1)


def save_events(folder: Path, step: int, curves: Curves, grid: Image.Image, final: bool) -> None:
    """Write the grid of `step`, and the points that no earlier step's file holds.

    A `SummaryWriter` appends as it goes, so a killed run would leave points that the resumed one
    writes again. Here each save has an event file of its own, which is written whole.

    Args:
        final: The run ends here, so a last point of fewer steps than usual counts too.
    """
    files = {int(x.name.removeprefix(_NAME)): x for x in folder.glob(_NAME + "[0-9]" * 9)}
    # An older checkpoint may have been put back.
    for later in (path for saved, path in files.items() if saved > step):
        later.unlink()
    since = max((saved for saved in files if saved < step), default=0)
    values = [
        (start, Summary.Value(tag=name, simple_value=value))
        for name, points in curves.items()
        for start, value in points.items()
        if since < start + STEPS_PER_POINT and (final or start + STEPS_PER_POINT <= step)
    ]
    values.append((step, Summary.Value(tag="samples", image=_picture(grid))))
    events = [Event(file_version="brain.Event:2")]
    events += [Event(step=at, summary=Summary(value=[value])) for at, value in values]
    path = folder / f"{_NAME}{step:09}"
    with atomic_write(path) as file, closing(RecordWriter(str(file.name))) as records:
        for event in events:
            event.wall_time = time.time()
            records.write(event.SerializeToString())


def _picture(grid: Image.Image) -> Summary.Image:
    (small := grid.copy()).thumbnail(_LARGEST_GRID)
    small.save(png := io.BytesIO(), "PNG", compress_level=1)
    return Summary.Image(
        height=small.height, width=small.width, colorspace=3, encoded_image_string=png.getvalue()
    )
