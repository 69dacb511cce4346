"""Progress and messages, on standard error."""

import io
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import typer
from rich.progress import Progress
from rich.text import Text

from latentia.api.progress import Bars, printable
from latentia.core.errors import LatentiaError

# Half a minute, so that a log waits less than one even where a job's stages meet.
LOG_SECONDS = 30.0
# torch.OutOfMemoryError is for a GPU's allocator alone. The others raise a plain RuntimeError.
_NO_MEMORY = "can't allocate memory|out of memory|bad_alloc"


def write_any_character() -> None:
    """Send UTF-8 to files and pipes, where Windows would take a code page that has no arrows.

    A terminal's encoding stays, as does one that the user has set. What it lacks is escaped.
    """
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stays = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if stays else "utf-8", errors="backslashreplace")


class Terminal(Bars):
    """Prints notes and failures too. In a log, progress is a line now and then."""

    def __init__(self) -> None:
        super().__init__()
        # An error leaves a bar open for as long as its traceback lives.
        self.finished = threading.Event()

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

    def showing(self, bar: Progress) -> AbstractContextManager[object]:
        return super().showing(bar) if self.console.is_interactive else self._logging(bar)

    @contextmanager
    def _logging(self, bar: Progress) -> Iterator[None]:
        """From a thread, as one step, a save or compiling may take minutes."""
        (task,), ended = bar.tasks, threading.Event()
        first, label = task.completed, Text.from_markup(task.description).plain

        def log() -> None:
            while not (ended.wait(LOG_SECONDS) or self.finished.is_set()):
                line = f"{label} {task.completed:.0f}/{task.total}"
                if made := task.completed - first:
                    seconds = (task.remaining or 0) * (task.elapsed or 0) / made
                    line += f", {timedelta(seconds=round(seconds))} left"
                self.note(f"{line}  {self.losses}".rstrip())

        threading.Thread(target=log, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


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
        if isinstance(error, RuntimeError) and not re.search(_NO_MEMORY, str(error)):
            raise
        reporter.fail(LatentiaError("There is too little memory. Try a smaller size or batch."))
    finally:
        reporter.finished.set()
    if reporter.failures:
        raise typer.Exit(1)
