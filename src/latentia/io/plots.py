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
    target: Path | IO[bytes], count: int, columns: int = 3, height: float = 2.8, plain: bool = False
) -> Iterator[list[Axes]]:
    """A grid of axes, saved as PNG once they are drawn on. Dollar signs in names stay text.

    Args:
        plain: They have short labels and no legend, so fixed margins do. That takes half the time.
    """
    columns = min(columns, count)
    rows = -(-count // columns)
    with rc_context({"text.parse_math": False, "axes.titlesize": 10}):
        figure = Figure(
            figsize=(0.5 + 3.6 * columns, height * rows), layout=None if plain else "constrained"
        )
        if plain:
            across, down = 1 / figure.get_figwidth(), 1 / figure.get_figheight()
            figure.subplots_adjust(
                0.8 * across, 0.55 * down, 1 - 0.2 * across, 1 - 0.4 * down, 0.3, 0.55
            )
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        if isinstance(target, Path):
            with atomic_write(target) as file:
                figure.savefig(file, format="png", metadata={"Software": SOFTWARE})
        else:
            figure.savefig(target, format="png")
