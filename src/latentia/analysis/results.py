"""What the results of `diagnose`, `findings` and `votes` share."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Result:
    """Figures with the fields of `--json`."""

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints: not the fields that `repr` hides, nor optional ones left unset."""
        values = ((field, getattr(self, field.name)) for field in fields(self) if field.repr)
        return {f.name: _plain(x) for f, x in values if x is not None or f.default is not None}


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(x) for key, x in value.items()}
    if isinstance(value, list):
        return [_plain(x) for x in value]
    return value.as_dict() if isinstance(value, Result) else value
