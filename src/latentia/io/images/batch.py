"""Working through many files, of which some may be bad."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from latentia.core.errors import LatentiaError, Unavailable
from latentia.core.reporter import Reporter
from latentia.io.images.read import Photo, digest, read_photo
from latentia.io.images.sources import Source

T = TypeVar("T")


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Report one item's failure and go on, unless no other item would fare better."""
    try:
        yield
    except Unavailable:
        raise
    except LatentiaError as error:
        reporter.fail(error)


def ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """`items`, each drawn `count` turns early so that its work can start. An error waits too."""
    waiting = deque[T]()
    try:
        for item in items:
            waiting.append(item)
            if len(waiting) > count:
                yield waiting.popleft()
    except Exception:
        yield from waiting
        raise
    yield from waiting


def each_source(
    sources: Sequence[Source], work: Callable[[Source], T], label: str, reporter: Reporter
) -> Iterator[tuple[Source, T]]:
    """Apply `work` to each source. One that fails is reported, and the rest go on."""
    for source in reporter.track(sources, label, len(sources)):
        with reporting(reporter):
            yield source, work(source)


def each_photo(
    sources: Sequence[Source], work: Callable[[Photo, Source], T], label: str, reporter: Reporter
) -> Iterator[tuple[Source, T]]:
    return each_source(sources, lambda source: work(read_photo(source), source), label, reporter)


def digests_of(sources: Sequence[Source], reporter: Reporter) -> dict[Source, str]:
    """The digest of each source that can be opened. The others are reported."""
    return dict(each_source(sources, digest, "Checking", reporter))


def first_side(sources: Sequence[Source], most: int) -> int:
    """The shorter side of the first readable picture, from 8 to `most`."""
    sides = each_photo(sources, lambda photo, _: min(photo.image.size), "Reading", Reporter())
    return max(8, min(most, next((side for _, side in sides), 8)))
