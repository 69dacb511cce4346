"""Working through many files, of which some may be bad."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from latentia.errors import LatentiaError, Unavailable
from latentia.images.read import Photo, digest, read_photo
from latentia.images.sources import Source
from latentia.workflows.report import Reporter

T = TypeVar("T")


def each_photo(
    sources: Sequence[Source], work: Callable[[Photo, Source], T], label: str, reporter: Reporter
) -> Iterator[tuple[Source, T]]:
    """Apply `work` to each photo. One that fails is reported, and the rest go on."""
    for source in reporter.track(sources, label, len(sources)):
        try:
            yield source, work(read_photo(source), source)
        except Unavailable:
            raise
        except LatentiaError as error:
            reporter.fail(error)


def digests_of(sources: Sequence[Source], reporter: Reporter) -> dict[Source, str]:
    """The digest of each source that can be opened. The others are reported."""
    digests = {}
    for source in reporter.track(sources, "Checking", len(sources)):
        try:
            digests[source] = digest(source)
        except LatentiaError as error:
            reporter.fail(error)
    return digests


def first_side(sources: Sequence[Source], most: int) -> int:
    """The shorter side of the first readable picture, from 8 to `most`."""
    sides = each_photo(sources, lambda photo, _: min(photo.image.size), "Reading", Reporter())
    return max(8, min(most, next((side for _, side in sides), 8)))
