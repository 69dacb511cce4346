"""Progress and messages, on standard error."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import typer

from latentia.api.progress import Bars, printable
from latentia.core.errors import LatentiaError

_NO_MEMORY = "can't allocate memory|out of memory|bad_alloc"


class Terminal(Bars):
    def note(self, message: str) -> None:
        self.console.out(printable(message), highlight=False)

    def wrote(self, paths: Sequence[Path]) -> None:
        if len(paths) == 1:
            self.note(f"Wrote {paths[0]}")
        elif paths:
            self.note(f"Wrote {len(paths)} pictures into {paths[0].parent}")

    def fail(self, error: LatentiaError) -> None:
        self.failures.append(error)
        self.note(f"Error: {error}")


@contextmanager
def _together(reporter: Terminal) -> Iterator[None]:
    """Of several processes the leader speaks, unless another one has to give up."""
    from latentia.core import processes

    with processes.together():
        reporter.console.quiet = not processes.leads()
        try:
            yield
        finally:
            reporter.console.quiet = False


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
