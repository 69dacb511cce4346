"""How a job tells its caller what is going on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from latentia.core.errors import LatentiaError

T = TypeVar("T")


class Reporter:
    """Collects failures and shows nothing."""

    def __init__(self) -> None:
        self.failures: list[LatentiaError] = []

    def note(self, message: str) -> None:
        """Something the user would want to know."""

    def fail(self, error: LatentiaError) -> None:
        """One item of a batch was given up; the rest go on."""
        self.failures.append(error)

    def track(self, items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
        """Yield `items`, showing progress from `done` to `total`."""
        yield from items

    def show_losses(self, losses: Mapping[str, float]) -> None:
        """Their latest values, to show beside the progress that is being tracked."""


class Recorder(Reporter):
    """Keeps what one process has to say, for the one that speaks."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []

    def note(self, message: str) -> None:
        self.notes.append(message)

    def repeat(self, reporter: Reporter) -> None:
        for message in self.notes:
            reporter.note(message)
        for error in self.failures:
            reporter.fail(error)


class Strict(Reporter):
    """Gives up the whole batch at its first failure, and leaves all else to `reporter`."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self.note, self.track = reporter.note, reporter.track  # type: ignore[method-assign]
        self.show_losses = reporter.show_losses  # type: ignore[method-assign]

    def fail(self, error: LatentiaError) -> None:
        raise error
