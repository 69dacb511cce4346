"""Charts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentia.io.files import SOFTWARE, atomic_write


@contextmanager
def panels(
    target: Path | IO[bytes], count: int, columns: int = 3, height: float = 2.8
) -> Iterator[list[Axes]]:
    """A grid of axes, saved as PNG once they are drawn on. Dollar signs in names stay text."""
    columns = min(columns, count)
    rows = -(-count // columns)
    with rc_context({"text.parse_math": False, "axes.titlesize": 10}):
        figure = Figure(figsize=(0.5 + 3.6 * columns, height * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        if isinstance(target, Path):
            with atomic_write(target) as file:
                figure.savefig(file, format="png", metadata={"Software": SOFTWARE})
        else:
            figure.savefig(target, format="png")
