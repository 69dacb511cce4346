"""Working through many files, of which some may be bad."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from latentia.core.errors import LatentiaError, Unavailable
from latentia.core.reporter import Reporter
from latentia.io.images.read import Photo, digest, read_photo
from latentia.io.images.sources import Source

T = TypeVar("T")


def each_source(
    sources: Sequence[Source], work: Callable[[Source], T], label: str, reporter: Reporter
) -> Iterator[tuple[Source, T]]:
    """Apply `work` to each source. One that fails is reported, and the rest go on."""
    for source in reporter.track(sources, label, len(sources)):
        try:
            yield source, work(source)
        except Unavailable:
            raise
        except LatentiaError as error:
            reporter.fail(error)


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
