"""What the server remembers of each open page. It is in memory only, and goes with the page."""

import secrets
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock

from latentia.api.photo import PhotoEdit
from latentia.api.pictures import Photo
from latentia.core.codec import Code

MOST_SESSIONS = 16


@dataclass(frozen=True)
class Offer:
    """A file for one visitor, which is made when their browser asks for it."""

    name: str
    make: Callable[[], bytes]
    key: str = field(default_factory=secrets.token_urlsafe)


@dataclass
class Session:
    """One open page.

    Attributes:
        upload: The last readable photo and its name, even if no face was found in it.
        name: That of the photo in `edit`.
        strengths: The sliders of each face.
        ends: The codes of the two photos to explore between.
        samples: A seed, and the codes that stand in for those photos.
    """

    upload: tuple[Photo, str] | None = None
    edit: PhotoEdit | None = None
    name: str = ""
    strengths: dict[int, list[float]] = field(default_factory=dict)
    ends: dict[int, Code] = field(default_factory=dict)
    samples: tuple[int | None, list[Code]] = (-1, [])
    offers: dict[str, Offer] = field(default_factory=dict)

    def offer(self, place: str, name: str, make: Callable[[], bytes]) -> str:
        """The unguessable address of a file, which replaces the last one offered in `place`."""
        self.offers[place] = offer = Offer(name, make)
        return f"files/{offer.key}"


class Sessions:
    """The least recently active session makes room for a new one."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[str | None, Session] = OrderedDict()
        self._lock = Lock()

    def of(self, page: str | None) -> Session:
        with self._lock:
            session = self._sessions.setdefault(page, Session())
            self._sessions.move_to_end(page)
            if len(self._sessions) > MOST_SESSIONS:
                self._sessions.popitem(last=False)
            return session

    def end(self, page: str | None) -> None:
        with self._lock:
            self._sessions.pop(page, None)

    def find(self, key: str) -> Offer | None:
        with self._lock:
            offers = [
                x for session in self._sessions.values() for x in list(session.offers.values())
            ]
        return next(
            (x for x in offers if secrets.compare_digest(x.key.encode(), key.encode())), None
        )
