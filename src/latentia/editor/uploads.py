"""Uploads lie on the disk only until they have been read."""

import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from latentia.api.pictures import Photo, read_upload

_UNCLAIMED_SECONDS = 60


def take(upload: str) -> tuple[Photo, str]:
    """The photo and its name. Its file is deleted, whether or not it could be read."""
    path = Path(upload)
    try:
        return read_upload(path), path.name
    finally:
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()


def sweep(folder: Path, stopped: Event) -> None:
    """Keep deleting what no page came for, such as an upload that was broken off."""
    while not stopped.wait(_UNCLAIMED_SECONDS / 6):
        with suppress(OSError):
            # A folder's files come before the folder.
            for path in sorted(folder.rglob("*"), reverse=True):
                if time.time() - path.stat().st_mtime > _UNCLAIMED_SECONDS:
                    path.rmdir() if path.is_dir() else path.unlink()
