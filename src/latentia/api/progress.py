"""Progress bars, and what else a Python program hears of a job."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter

T = TypeVar("T")


def printable(text: str) -> str:
    """Names from files may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Bars(Reporter):
    """Shows progress on a terminal or in a notebook. Notes are logged, and failures warn."""

    def __init__(self, shown: bool = True) -> None:
        super().__init__()
        self.console = Console(stderr=True, quiet=not shown)
        self.losses = ""

    def note(self, message: str) -> None:
        logging.getLogger("latentia").info("%s", message)

    def fail(self, error: LatentiaError) -> None:
        super().fail(error)
        warnings.warn(f"Left out: {error}", stacklevel=2)

    def show_losses(self, losses: Mapping[str, float]) -> None:
        self.losses = "  ".join(f"{name}={value:.4g}" for name, value in losses.items())

    def track(self, items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
        bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=self.console)
        bar.add_task(escape(printable(label)), total=total, completed=done)
        self.losses = ""
        with self.showing(bar):
            for item in items:
                yield item
                bar.advance(bar.task_ids[0])

    def showing(self, bar: Progress) -> AbstractContextManager[object]:
        """Keep the bar on view, with any losses below it."""
        if self.console.quiet or not (self.console.is_terminal or self.console.is_jupyter):
            return nullcontext()
        return Live(
            console=self.console,
            transient=True,
            get_renderable=lambda: Group(bar, Text(self.losses)) if self.losses else bar,
        )


def as_reporter(progress: bool | Reporter) -> Reporter:
    return progress if isinstance(progress, Reporter) else Bars(progress)
