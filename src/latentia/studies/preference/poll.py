"""Pairing two folders' pictures, and putting each pair to each voter once."""

import hashlib
import hmac
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from PIL import Image

from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.io.images.read import read_photo
from latentia.io.images.sources import Source, find_images
from latentia.io.store.votes import Choice, Votes

Side = Literal["left", "right", "same"]
QUESTION = "Which picture looks more realistic?"


@dataclass(frozen=True)
class Ballot:
    """A pair as one voter sees it. `ticket` names it without giving anything away."""

    ticket: str
    left: Image.Image
    right: Image.Image
    number: int


class Poll:
    """Each voter has an order and sides of their own, which a reload or restart does not change."""

    def __init__(
        self, first: Path, second: Path, file: Path, reporter: Reporter, question: str | None = None
    ) -> None:
        self.pairs, self.reporter = _pairs(first, second, reporter), reporter
        names = reporter.track(self.pairs, "Reading", len(self.pairs))
        self._checksums = {name: _checksum(self._pictures(name)) for name in names}
        self.votes = Votes.begun(file, (_text(first), _text(second)), question or QUESTION)
        if question not in (None, self.votes.question):
            raise LatentiaError(f"{file} asks {self.votes.question!r}. Choose another --votes.")
        if not self.votes.all() and self.votes.names != [_text(first), _text(second)]:
            raise LatentiaError(f"{file} was begun for other folders. Choose another --votes.")
        for name, checksum in self.votes.checksums().items():
            if self._checksums.get(name) != checksum:
                raise LatentiaError(
                    f"{file} holds votes on other pictures of {name}: it compares "
                    f"{' with '.join(self.votes.names)}. Choose another --votes."
                )

    def ballot(self, voter: str) -> Ballot | None:
        """The voter's next pair, if there is one."""
        seen = self.votes.seen_by(voter)
        ticket, name = self._next(voter, seen)
        if not ticket:
            return None
        pictures = self._pictures(name)
        if _checksum(pictures) != self._checksums[name]:
            raise LatentiaError("A picture has changed since the study began. Put it back.")
        left, right = pictures if self._sides(voter, name)[0] == "first" else pictures[::-1]
        return Ballot(ticket, left, right, len(seen) + 1)

    def vote(self, voter: str, ticket: str, side: Side) -> None:
        for name in self.pairs:
            if self._draw("ticket", voter, name) == ticket:
                left, right = self._sides(voter, name)
                choices: dict[Side, Choice] = {"left": left, "right": right, "same": "same"}
                self.votes.add(voter, name, choices[side], left, self._checksums[name])

    def take_back(self, voter: str, ticket: str) -> None:
        """Undo the voter's last vote, whose pair then comes next again.

        Args:
            ticket: That of the pair on the voter's screen, or "" after the last one. A request
                that arrives twice therefore takes back one vote.
        """
        seen = self.votes.seen_by(voter)
        if seen and ticket == self._next(voter, seen)[0]:
            self.votes.remove(voter, seen[-1])

    def _next(self, voter: str, seen: list[str]) -> tuple[str, str]:
        """The ticket and name of the voter's next pair, which are empty after the last."""
        waiting = ((self._draw("ticket", voter, x), x) for x in self.pairs.keys() - seen)
        return min(waiting, default=("", ""))

    def _sides(self, voter: str, name: str) -> tuple[Choice, Choice]:
        swapped = int(self._draw("side", voter, name), 16) % 2
        return ("second", "first") if swapped else ("first", "second")

    def _draw(self, *words: str) -> str:
        return hmac.digest(self.votes.secret, repr(words).encode(), "sha256").hex()

    def _pictures(self, name: str) -> list[Image.Image]:
        return [photo.to_srgb(photo.image) for photo in map(read_photo, self.pairs[name])]


def _checksum(pictures: list[Image.Image]) -> str:
    return "".join(hashlib.sha256(picture.tobytes()).hexdigest()[:16] for picture in pictures)


def _text(path: PurePosixPath | Path) -> str:
    """A name on a disk need not be valid Unicode, nor spell its accents as another disk does."""
    return unicodedata.normalize("NFC", str(path).encode(errors="replace").decode())


def _pairs(first: Path, second: Path, reporter: Reporter) -> dict[str, tuple[Source, Source]]:
    """Pictures belong together if their names differ at most in the suffix and letter case."""
    if first.resolve() == second.resolve():
        raise LatentiaError(f"{first} is given twice. Give the two folders to compare.")
    ours, theirs = _by_stem(first), _by_stem(second)
    pairs = {name: (source, theirs[name]) for name, source in ours.items() if name in theirs}
    if not pairs:
        raise LatentiaError(
            f"No picture in {first} has a namesake in {second}. Give each pair one name."
        )
    if alone := sorted(ours.keys() ^ theirs.keys()):
        reporter.note(f"Left out {len(alone)} without a partner, such as {alone[0]}.")
    return pairs


def _by_stem(folder: Path) -> dict[str, Source]:
    sources = find_images([folder])
    paths = [PurePosixPath(source.name) for source in sources]
    # A zip usually holds its folder as well.
    while all(path.parts[1:] and path.parts[0] == paths[0].parts[0] for path in paths):
        paths = [PurePosixPath(*path.parts[1:]) for path in paths]
    found: dict[str, Source] = {}
    for path, source in zip(paths, sources, strict=True):
        other = found.setdefault(_text(path.with_suffix("")).casefold(), source)
        if other is not source:
            raise LatentiaError(f"{other} and {source} would have the same partner. Remove one.")
    return found
