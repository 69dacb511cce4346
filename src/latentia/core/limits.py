"""How much a file may ask for. Each limit is far above real use, and is checked before the cost."""

import zipfile
from pathlib import Path

from latentia.core.errors import LatentiaError

ARCHIVE_ENTRIES = 2_000_000
ARCHIVED_PICTURE_BYTES = 512 << 20
TABLE_BYTES = 256 << 20
SETTINGS_BYTES = 1 << 20
_INDEX_BYTES = 300 << 20
# Weights hardly compress, and a W+ code of equal rows about eighteenfold.
_FREE_BYTES, _EXPANSION = 256 << 20, 100


def require_size(path: Path, most: int, what: str) -> None:
    if path.stat().st_size > most:
        raise LatentiaError(
            f"{path} has over {most >> 20} MiB, too much for {what}. Check the path."
        )


def require_modest(path: Path, unpacked: int) -> None:
    """Refuse a small file that stands for very many bytes."""
    if unpacked > max(_FREE_BYTES, _EXPANSION * path.stat().st_size):
        raise LatentiaError(
            f"{path} would unpack to {unpacked >> 20:,} MiB, over {_EXPANSION} times its size; "
            "if it is yours, save it without compression."
        )


def open_zip(path: Path) -> zipfile.ZipFile:
    """Opening a zip reads its whole index, so the size of that is checked first."""
    with path.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and (end[4] > ARCHIVE_ENTRIES or end[5] > _INDEX_BYTES):
        raise LatentiaError(f"{path} has over {ARCHIVE_ENTRIES:,} entries; split it into several.")
    return zipfile.ZipFile(path)


def require_modest_zip(path: Path) -> None:
    """For a file that is read whole, if it is a zip."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return
    with open_zip(path) as archive:
        require_modest(path, sum(entry.file_size for entry in archive.infolist()))
