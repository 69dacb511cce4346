"""Packages that only some parts need."""

from collections.abc import Iterator
from contextlib import contextmanager

from latentia.core.errors import Unavailable


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra `name`."""
    try:
        yield
    except ImportError as error:
        raise Unavailable(
            f"The package {error.name} is not installed. "
            f"In Latentia's folder, run: pip install '.[{name}]'"
        ) from error
