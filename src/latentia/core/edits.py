"""Edits: directions by name, each with a strength in standard deviations."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from itertools import product

from latentia.core.errors import LatentiaError

Edits = Mapping[str, float]
# A name with several strengths gives a result for each.
Variants = Mapping[str, float | Sequence[float]]
STRONGEST = 100
MOST_VARIANTS = 100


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
            raise _not_an_edit(text)
        edits[name] = edits.get(name, 0) + strength
    return edits


def parse_variants(texts: Iterable[str], note: Callable[[str], None]) -> dict[str, list[float]]:
    """As `parse_edits`, but commas set several strengths apart: smile=0.5,1,2."""
    variants: dict[str, list[float]] = {}
    for text in texts:
        name, equals, amounts = text.rpartition("=")
        try:
            parsed = [parse_edits([name + equals + amount]) for amount in amounts.split(",")]
        except LatentiaError as error:
            raise _not_an_edit(text) from error
        strengths = [x for edit in parsed for x in edit.values()]
        # Only decimal commas give the likes of 1,05 and 0,5,1,5.
        if re.search(r",0\d", amounts) or len(set(strengths)) < len(strengths):
            raise LatentiaError(
                f"The edit {text!r} is not a list of different strengths. "
                "Write decimals with a point, like smile=0.5,1.5."
            )
        if re.fullmatch(r"\s*[-+]?\d+,\d+\s*", amounts):
            note(
                f"Took {text} as two strengths, {strengths[0]:g} and {strengths[1]:g}. "
                f"If it is one, write {name}={amounts.replace(',', '.')}"
            )
        earlier = variants.get(name := name.strip(), [0.0])
        variants[name] = [a + b for a in earlier for b in strengths]
    return variants


def each_variant(by: Variants) -> dict[str, Edits]:
    """Every combination of the strengths, under a label of those that vary."""
    lists = {name: _strengths(name, given) for name, given in by.items()}
    if (count := math.prod(map(len, lists.values()))) > MOST_VARIANTS:
        raise LatentiaError(
            f"That is {count} results of each photo. Ask for at most {MOST_VARIANTS}."
        )
    variants = (dict(zip(lists, each, strict=True)) for each in product(*lists.values()))
    return {format_edits({k: x for k, x in by.items() if lists[k][1:]}): by for by in variants}


def _strengths(name: str, given: float | Sequence[float]) -> list[float]:
    try:
        return [float(given)]  # type: ignore[arg-type]
    except (TypeError, ValueError):  # Lists, arrays and tensors have no type in common.
        if isinstance(given, str) or not isinstance(given, Sized) or not len(given):
            raise LatentiaError(f"{name} is {given!r}. Give a number, or a list of them.") from None
        return [float(x) for x in given]


def _not_an_edit(text: str) -> LatentiaError:
    return LatentiaError(
        f"The edit {text!r} is not NAME=STRENGTH with a strength from -{STRONGEST} to "
        f"{STRONGEST}. Write it like smile=2 or age=-1.5."
    )


def format_edits(edits: Edits) -> str:
    """As in `smile=2 age=-1.5`."""
    return " ".join(f"{name}={strength:g}" for name, strength in edits.items())
