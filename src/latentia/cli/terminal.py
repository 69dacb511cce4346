"""Progress and messages, on standard error."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from latentia.errors import LatentiaError
from latentia.workflows.report import Reporter

T = TypeVar("T")
_NO_MEMORY = "can't allocate memory|out of memory|bad_alloc"


def printable(text: str) -> str:
    """Names from files may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Terminal(Reporter):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True)

    def silence(self, quiet: bool) -> None:
        self._console.quiet = quiet

    def note(self, message: str) -> None:
        self._console.out(printable(message), highlight=False)

    def wrote(self, paths: Sequence[Path]) -> None:
        if len(paths) == 1:
            self.note(f"Wrote {paths[0]}")
        elif paths:
            self.note(f"Wrote {len(paths)} pictures into {paths[0].parent}")

    def fail(self, error: LatentiaError) -> None:
        super().fail(error)
        self.note(f"Error: {error}")

    def track(self, items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        hidden = not self._console.is_terminal
        with Progress(*columns, console=self._console, transient=True, disable=hidden) as progress:
            task = progress.add_task(escape(printable(label)), total=total, completed=done)
            for item in items:
                yield item
                progress.advance(task)


@contextmanager
def _together(reporter: Terminal) -> Iterator[None]:
    """Of several processes the leader speaks, unless another one has to give up."""
    from latentia.core import processes

    with processes.together():
        reporter.silence(not processes.leads())
        try:
            yield
        finally:
            reporter.silence(False)


@contextmanager
def terminal(shared: bool = False) -> Iterator[Terminal]:
    """Run a command's body. Any expected failure is shown plainly and makes the exit non-zero.

    Args:
        shared: Under torchrun, the processes share its work.
    """
    reporter = Terminal()
    try:
        with _together(reporter) if shared else nullcontext():
            yield reporter
    except LatentiaError as error:
        reporter.fail(error)
    except OSError as error:
        reporter.fail(LatentiaError(f"{error.filename or 'A file'}: {error.strerror or error}."))
    except (MemoryError, RuntimeError) as error:
        # torch has a type of its own only for a GPU's memory.
        if isinstance(error, RuntimeError) and not re.search(_NO_MEMORY, str(error)):
            raise
        reporter.fail(LatentiaError("There is too little memory. Try a smaller size or batch."))
    if reporter.failures:
        raise typer.Exit(1)
