"""Reports as one HTML file that needs no other."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from latentia.io.files import MARK, atomic_write
from latentia.io.plots import panels

T = TypeVar("T")


def embedded(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def chart(draw: Callable[[list[Axes], T], None], count: int, subject: T) -> str:
    """The address of a picture with `count` panels."""
    file = io.BytesIO()
    with panels(file, count, 2) as grid:
        draw(grid, subject)
    return embedded(file)


def save_page(path: Path, template: str, answer: str, **facts: Any) -> None:
    """Every report opens with its `answer`, in one sentence."""
    loader = PackageLoader("latentia", "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["g"] = lambda value, digits=3: f"{value:.{digits}g}"
    text = environment.get_template(template).render(mark=MARK, answer=answer, **facts)
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))
