"""Writing files without losing any."""

import errno
import hashlib
import json
import os
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import LatentiaError

SOFTWARE = "Latentia"
# How a report begins, so that a later one may replace it.
MARK = f"software: {SOFTWARE}"
# A result of more inputs records a sample of them.
_RECORDED = 16
_ENDINGS = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}


@contextmanager
def handling(signals: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Pass these signals to `handler` for a while. Only the main thread can."""
    main = threading.current_thread() is threading.main_thread()
    previous = {x: signal.signal(x, lambda number, _: handler(number)) for x in signals if main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """A hidden name for an unfinished file or folder. It goes, even if the process is ended."""
    partial = path.absolute().with_name(f".{uuid.uuid4().hex}.partial")

    def remove() -> None:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)

    def end(number: int) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # These end the process without unwinding, unless the program has taken charge of them.
    with handling((x for x in _ENDINGS if signal.getsignal(x) == signal.SIG_DFL), end):
        try:
            yield partial
        finally:
            remove()


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open `path` for writing. It appears complete, or stays as it was."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial_beside(path) as partial:
            with partial.open("w+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        mend = "Make room, and repeat the command" if full else "Choose another place"
        raise LatentiaError(
            f"{path} could not be written: {error.strerror or error}. {mend}."
        ) from error


def clear_partial_files(folder: Path) -> None:
    """Delete what `atomic_write` left when it was killed. Nothing else may be writing here."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        path.unlink()


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that are inputs, under whatever name or link."""

    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        stats = ((path.stat(), path) for path in paths if path.exists())
        return {(stat.st_dev, stat.st_ino): path for stat, path in stats}

    existing = identities(outputs)
    taken = identities(inputs) if existing else {}
    for identity, path in existing.items():
        if identity in taken:
            raise LatentiaError(
                f"{path} is an input and would be overwritten. Choose another --out."
            )


def require_writable(path: Path, option: str = "--out") -> None:
    """Refuse a place where no file could be written, before the work that would fill it."""
    if path.is_dir():
        raise LatentiaError(f"{path} is a folder, not a file. Choose another {option}.")
    nearest = next(folder for folder in path.parents if os.path.lexists(folder))
    if not nearest.is_dir():
        raise LatentiaError(f"{nearest} is a file, not a folder. Choose another {option}.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise LatentiaError(f"The folder {nearest} cannot be written to. Choose another {option}.")


def not_ours(path: Path, how: str = "") -> LatentiaError:
    cause = f"{path} exists and was not made by {SOFTWARE} {how}".strip()
    return LatentiaError(f"{cause}. Move it, or choose another --out.")


def require_ours(path: Path) -> None:
    """An earlier report may be replaced. Anyone else's file may not."""
    require_writable(path)
    if path.exists():
        with path.open("rb") as file:
            if not re.search(rb"software\W+" + SOFTWARE.encode(), file.read(100)):
                raise not_ours(path)


def mark(digests: Collection[str]) -> str:
    """What a result records of its inputs, given a digest of each one's content."""
    return f"{SOFTWARE} input: {' '.join(sorted(set(digests))[:_RECORDED]) or 'none'}"


def marked_input(text: str) -> str | None:
    """The digests of the `mark` within `text`, if there is one."""
    found = re.search(f"{SOFTWARE} input: ([0-9a-f ]*)", text)
    return found[1] if found else None


def is_same_input(recorded: str | None, digests: Collection[str]) -> bool:
    """Whether a result of `digests` loses nothing by replacing one that `recorded` its own."""
    if recorded is None or bool(recorded) != bool(digests):
        return False
    return all(digest in digests for digest in recorded.split())


def write_json(path: Path, content: Mapping[str, object]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"software": SOFTWARE, **content}, indent=2).encode() + b"\n")


def value_digest(value: object) -> str:
    """A short name for plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
