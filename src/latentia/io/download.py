"""Fetching published files: resumed where they stopped, and checked before any use.

pooch and Hugging Face's client both start afresh in a new process, so the transfer is our own.
"""

import hashlib
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from rich.console import Console
from rich.filesize import decimal
from rich.progress import DownloadColumn, Progress

from latentia.core.errors import Unavailable

_TIMEOUT, _CHUNK = 30, 2**16
_BROKE_OFF = "broke off"


@dataclass(frozen=True)
class Remote:
    """A file whose content is pinned.

    Attributes:
        urls: Tried in turn.
        size: In bytes, to within a hundredth.
    """

    name: str
    urls: tuple[str, ...]
    size: int
    sha256: str


@dataclass(frozen=True)
class HubFile:
    """A file on Hugging Face of which no checksum or size is documented."""

    repository: str
    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(file: Remote | HubFile, folder: Path, by_hand: Path, console: Console) -> Path:
    """The whole file. No other process may be writing to `folder`.

    Args:
        folder: Where it goes, and where an unfinished transfer waits.
        by_hand: Where the user may have put a copy, which is only read.
    """
    if (given := by_hand / file.name).is_file():
        if isinstance(file, Remote) and sha256(given) != file.sha256:
            raise Unavailable(f"{given} is not the published file: its SHA-256 differs. Move it.")
        return given
    if isinstance(file, HubFile):
        return _from_hub(file, given)
    path, causes = folder / file.name, []
    if path.exists() and sha256(path) == file.sha256:
        return path
    folder.mkdir(parents=True, exist_ok=True)
    for url in file.urls:
        if not (cause := _complete(url, file, path, console)):
            return path
        causes.append(f"{urlsplit(url).hostname} {cause}")
    again = "Repeat the command to resume" if _length(path) else "Try again later"
    raise Unavailable(
        f"{file.name} was not downloaded: {', and '.join(causes)}. "
        f"{again}, or save {file.urls[0]} as {given}."
    )


def _from_hub(file: HubFile, given: Path) -> Path:
    from latentia.networks.hub import hf_hub_download

    try:
        return Path(hf_hub_download(file.repository, file.path))
    except Exception as error:  # The hub's client raises its HTTP library's types too.
        raise Unavailable(
            f"Hugging Face did not give {file.path} of {file.repository}. "
            f"Check the connection, or save that file as {given}."
        ) from error


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _complete(url: str, file: Remote, path: Path, console: Console) -> str | None:
    """Make `path` the file, or say what the server did. It goes on while each try gains ground."""
    while True:
        start = _length(path)
        if cause := _transfer(url, file, path, console):
            if cause == _BROKE_OFF and _length(path) > start:
                continue
            return cause
        if sha256(path) == file.sha256:
            return None
        # Without a Content-Length, a cut looks like the end.
        if start < _length(path) < 0.99 * file.size:
            continue
        path.unlink()
        # What was there before may have been the faulty part.
        if start:
            cause = _transfer(url, file, path, console)
            if cause or sha256(path) == file.sha256:
                return cause
            path.unlink()
        return "sent a file with the wrong SHA-256"


def _transfer(url: str, file: Remote, path: Path, console: Console) -> str | None:
    """One request for what `path` lacks."""
    import requests

    start = _length(path)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        response = requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT)
    except requests.RequestException:
        return "could not be reached"
    with response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return None
        if not response.ok:
            return f"answered with error {response.status_code}"
        if "html" in response.headers.get("Content-Type", "").lower():
            return "sent a web page instead, as for a quota or a login"
        start = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        if not console.is_terminal and file.size > 10**6:
            console.out(f"Downloading {file.name}, {decimal(file.size - start)}", highlight=False)
        columns = *Progress.get_default_columns(), DownloadColumn()
        bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        task = bar.add_task(file.name, total=file.size, completed=start)
        with bar, path.open("ab" if start else "wb") as out:
            try:
                for chunk in response.iter_content(_CHUNK):
                    bar.advance(task, out.write(chunk))
                    # An endless answer would fill the disk. Its checksum now fails.
                    if out.tell() > 1.01 * file.size:
                        break
            except requests.RequestException:
                return _BROKE_OFF
    return None
