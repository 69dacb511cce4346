"""A preference study's votes, in SQLite. A vote is on the disk before the next pair is shown."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from latentia.core.errors import LatentiaError
from latentia.io.store.container import FORMAT

Choice = Literal["first", "second", "same"]
_TABLES = (
    "CREATE TABLE study (format INTEGER, first TEXT, second TEXT, question TEXT, secret BLOB)",
    "CREATE TABLE votes (voter TEXT, image TEXT, choice TEXT, on_left TEXT, pixels TEXT, "
    "time TEXT DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (voter, image))",
)


def is_votes_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


class Votes:
    """An existing study.

    Attributes:
        names: Those of the first and the second folder.
        secret: Decides each voter's order and sides, and never leaves the server.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        version, *rest = self._run("SELECT * FROM study")[0]
        if version > FORMAT:
            raise LatentiaError(f"{path} is from a newer Latentia. Upgrade to open it.")
        *self.names, self.question, self.secret = rest

    @classmethod
    def begun(cls, path: Path, names: tuple[str, str], question: str) -> "Votes":
        """The study in `path`, which is started if there is no such file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with _opened(path, "rwc") as database:
            # A crash during the first commit leaves a file without tables.
            if not database.execute("SELECT * FROM sqlite_master").fetchall():
                for statement in ("BEGIN", *_TABLES):
                    database.execute(statement)
                row = FORMAT, *names, question, secrets.token_bytes()
                database.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?)", row)
        return cls(path)

    def add(self, voter: str, image: str, choice: Choice, on_left: Choice, pixels: str) -> None:
        """Only a voter's first vote on an image counts. `pixels` is the pair's checksum."""
        row = "(voter, image, choice, on_left, pixels) VALUES (?, ?, ?, ?, ?)"
        self._run(f"INSERT OR IGNORE INTO votes {row}", voter, image, choice, on_left, pixels)

    def remove(self, voter: str, image: str) -> None:
        self._run("DELETE FROM votes WHERE voter=? AND image=?", voter, image)

    def seen_by(self, voter: str) -> list[str]:
        """The images of a voter's votes, earliest first."""
        rows = self._run("SELECT image FROM votes WHERE voter=? ORDER BY rowid", voter)
        return [image for (image,) in rows]

    def checksums(self) -> dict[str, str]:
        """Those of the pairs that have votes."""
        return dict(self._run("SELECT DISTINCT image, pixels FROM votes"))

    def all(self) -> list[tuple[str, str, Choice]]:
        """The voter, image and choice of each vote."""
        return self._run("SELECT voter, image, choice FROM votes ORDER BY image")

    def _run(self, statement: str, *values: str) -> list[Any]:
        with _opened(self.path, "rw") as database:
            return database.execute(statement, values).fetchall()


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    try:
        address = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, uri=True)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise LatentiaError(
            f"{path} cannot be used as a file of votes ({error}). Check the path and the disk."
        ) from error
