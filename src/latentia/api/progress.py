"""Progress bars, and what else a Python program hears of a job."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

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

    def note(self, message: str) -> None:
        logging.getLogger("latentia").info("%s", message)

    def fail(self, error: LatentiaError) -> None:
        super().fail(error)
        warnings.warn(f"Left out: {error}", stacklevel=2)

    def track(self, items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        hidden = self.console.quiet or not (self.console.is_terminal or self.console.is_jupyter)
        with Progress(*columns, console=self.console, transient=True, disable=hidden) as progress:
            task = progress.add_task(escape(printable(label)), total=total, completed=done)
            for item in items:
                yield item
                progress.advance(task)


def as_reporter(progress: bool | Reporter) -> Reporter:
    return progress if isinstance(progress, Reporter) else Bars(progress)
