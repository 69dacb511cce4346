"""What the results of `diagnose`, `findings` and `votes` share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Result:
    """Figures with the fields of `--json`."""

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints: not the fields that `repr` hides, nor optional ones left unset."""
        values = ((field, getattr(self, field.name)) for field in fields(self) if field.repr)
        return {f.name: _plain(x) for f, x in values if x is not None or f.default is not None}


def listed(names: Sequence[str], most: int = 4) -> str:
    """The names as a sentence has them, with a count in place of too many."""
    *first, last = [*names[: most - 1], f"{len(names) - most + 1} more"] if names[most:] else names
    return f"{', '.join(first)} and {last}" if first else last


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(x) for key, x in value.items()}
    if isinstance(value, list):
        return [_plain(x) for x in value]
    return value.as_dict() if isinstance(value, Result) else value
