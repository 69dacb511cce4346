"""Edits: directions by name, each with a strength in standard deviations."""

import math
from collections.abc import Iterable, Mapping

from latentia.core.errors import LatentiaError

Edits = Mapping[str, float]
STRONGEST = 100


def parse_edits(texts: Iterable[str]) -> dict[str, float]:
    """From NAME=STRENGTH, as commands and settings write them. A repeated name adds up."""
    edits: dict[str, float] = {}
    for text in texts:
        name, _, amount = (part.strip() for part in text.rpartition("="))
        try:
            strength = float(amount)
        except ValueError:
            strength = math.nan
        if not name or not abs(strength) <= STRONGEST:
            raise LatentiaError(
                f"The edit {text!r} is not NAME=STRENGTH with a strength from -{STRONGEST} to "
                f"{STRONGEST}. Write it like smile=2 or age=-1.5."
            )
        edits[name] = edits.get(name, 0) + strength
    return edits


def format_edits(edits: Edits) -> str:
    """As in `smile=2 age=-1.5`."""
    return " ".join(f"{name}={strength:g}" for name, strength in edits.items())
